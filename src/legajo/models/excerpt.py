"""Tokenizes a little text without loading a large Unigram vocabulary.

Compiling XLM-R's 250,000 pieces costs more than all the rest of a one-off search. A text can only be cut into
pieces that occur in it, so a tokenizer of just those gives the same ids.
"""

import copy
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram

_WORD_START = "▁"
# The scores are positive so that a literal "<0x41>" is spelt as six characters, and not taken for one byte.
_SPELLING = [(f"<0x{byte:02X}>", 100.0) for byte in range(256)] + [(" <unk>", 100.0)]


def write_excerpts(spec: dict[str, Any], folder: Path) -> None:
    """Store the vocabulary as a sorted table, if the tokenizer is of a kind that can be excerpted."""
    model = spec["model"]
    if model.get("type") != "Unigram" or model.get("byte_fallback") or spec["added_tokens"]:
        return
    pieces, scores = zip(*model["vocab"], strict=True)
    if any(_WORD_START in piece[1:] for piece in pieces):
        return
    order = np.argsort(spelt := np.array(pieces), kind="stable")
    np.save(folder / "pieces.npy", spelt[order])
    np.save(folder / "piece_ids.npy", order)
    np.save(folder / "piece_scores.npy", np.array(scores))
    # With no pieces but bytes, a tokenizer spells out the text as it is after normalising.
    speller = {"type": "Unigram", "vocab": _SPELLING, "unk_id": 256, "byte_fallback": True}
    (folder / "speller.json").write_text(json.dumps({"spec": spec | {"model": speller}, "unknown": model["unk_id"]}))


class Excerpts:
    def __init__(self, folder: Path) -> None:
        stored = json.loads((folder / "speller.json").read_bytes())
        self._template = Tokenizer.from_str(json.dumps(stored["spec"]))
        self.speller = self._template.compile()
        self._pieces, self._ids, self._scores = (
            np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("pieces", "piece_ids", "piece_scores")
        )
        self._longest = self._pieces.itemsize // 4
        # An unknown character scores a fixed amount under the worst piece, so an excerpt must hold that score too.
        self._unknown = (" <unk>", float(self._scores.min()))
        self._unknown_id = int(stored["unknown"])

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        pieces, ids = self._pieces_in(texts)
        excerpt = copy.copy(self._template)
        excerpt.model = Unigram([self._unknown, *zip(pieces, self._scores[ids].tolist(), strict=True)], unk_id=0)
        compiled, real = excerpt.compile(), [self._unknown_id, *ids]
        return [[real[own] for own in compiled.encode(text, add_special_tokens=False).ids] for text in texts]

    def _pieces_in(self, texts: Sequence[str]) -> tuple[list[str], list[int]]:
        spelt = b"".join(bytes(self.speller.encode(text, add_special_tokens=False).ids) for text in texts)
        words = {_WORD_START + word for word in spelt.decode().split(_WORD_START)}
        endings = {word[start : start + self._longest] for word in words for start in range(len(word))}
        parts = np.array(list({end[:stop] for end in endings for stop in range(1, len(end) + 1)}), self._pieces.dtype)
        rows = np.searchsorted(self._pieces, parts).clip(max=len(self._pieces) - 1)
        rows = np.unique(rows[self._pieces[rows] == parts])
        return self._pieces[rows].tolist(), self._ids[rows].tolist()

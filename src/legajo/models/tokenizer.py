"""Text to token ids."""

import copy
import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from tokenizers import Tokenizer as FastTokenizer
from tokenizers.models import Unigram

from legajo.models.cache import digest

# Tokenizes a little text without loading a large Unigram vocabulary.
#
# Compiling XLM-R's 250,000 pieces costs more than all the rest of a one-off search. A text can only be cut into
# pieces that occur in it, so a tokenizer of just those gives the same ids.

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
        self._template = FastTokenizer.from_str(json.dumps(stored["spec"]))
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


# Hardly any token is this long, so text can be cut before it is tokenized.
CHARACTERS_PER_TOKEN = 16
# A process that has tokenized this much is no one-off command: the whole vocabulary will repay its load.
_EXCERPT_CHARACTERS = 100_000
_CHARACTERS_PER_CALL = 2_000

_XLM_R_SPLIT = {
    "type": "Sequence",
    "pretokenizers": [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}],
}


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    types: list[int]

    def __len__(self) -> int:
        return len(self.ids)


_much_text_is_expected = threading.Event()


def expect_much_text() -> None:
    """Use whole vocabularies from now on. A server loads them as it starts, so that no request waits for that."""
    _much_text_is_expected.set()


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        # Mapped now and read later: the build may have been deleted or replaced by then.
        self._spec = np.memmap(folder / "tokenizer.json", mode="r")
        self._compiled: tokenizers.CompiledTokenizer | None = None
        self._compiling = threading.Lock()
        self._excerpts = Excerpts(folder) if (folder / "speller.json").exists() else None
        self._characters = 0
        frame = (self._excerpts.speller if self._excerpts else self._whole()).encode(("", ""))
        self._first, *self._between, self._last = frame.ids
        self._second_type = frame.type_ids[-1]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text alone, without the tokens that frame it."""
        texts = [text.encode(errors="replace").decode() for text in texts]  # lone surrogates are not UTF-8
        self._characters += _CHARACTERS_PER_CALL + sum(map(len, texts))
        if self._excerpts and self._characters <= _EXCERPT_CHARACTERS and not _much_text_is_expected.is_set():
            return self._excerpts.encode(texts)
        whole = self._whole()
        return [whole.encode(text, add_special_tokens=False, encode_special_tokens=True).ids for text in texts]

    def single(self, ids: list[int]) -> Tokens:
        return Tokens([self._first, *ids, self._last], [0] * (len(ids) + 2))

    def pair(self, first: list[int], second: list[int]) -> Tokens:
        opening = [self._first, *first, *self._between]
        return Tokens([*opening, *second, self._last], [0] * len(opening) + [self._second_type] * (len(second) + 1))

    def _whole(self) -> tokenizers.CompiledTokenizer:
        with self._compiling:
            if self._compiled is None:
                self._compiled = tokenizers.Tokenizer.from_str(self._spec.tobytes().decode()).compile()
            return self._compiled


def write_tokenizer(spec: dict[str, Any], folder: Path) -> str:
    """Store a tokenizer in a standard form, and return that form's digest."""
    spec |= {"truncation": None, "padding": None, "decoder": None}
    if spec["model"].get("type") == "Unigram":
        _standardise_unigram(spec)
    text = json.dumps(spec, sort_keys=True, ensure_ascii=False)
    (folder / "tokenizer.json").write_text(text, encoding="utf-8")
    write_excerpts(spec, folder)
    return digest(text)


def _standardise_unigram(spec: dict[str, Any]) -> None:
    # Special tokens are also pieces of the vocabulary, so "</s>" in a text would end it. No word holds a space.
    vocabulary = spec["model"]["vocab"]
    for token in spec["added_tokens"]:
        if token["special"] and token["id"] < len(vocabulary):
            vocabulary[token["id"]][0] = f" {token['content']}"
    spec["added_tokens"] = [token for token in spec["added_tokens"] if not token["special"]]
    # XLM-R's tokenizer is published in two spellings: one squeezes runs of spaces, and the other splits at them.
    steps = (spec["normalizer"] or {}).get("normalizers", [])
    if [step.get("pattern", step["type"]) for step in steps] == ["Precompiled", {"Regex": " {2,}"}]:
        spec |= {"normalizer": steps[0], "pre_tokenizer": _XLM_R_SPLIT}

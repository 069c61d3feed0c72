"""From a model's files, in a folder or on the hub, to a quantised graph that is checked and cached."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

import httpx2
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message
from huggingface_hub import constants, model_info, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, RevisionNotFoundError
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from legajo.config import DEFAULT_EMBEDDER, DEFAULT_ENTAILMENT, DEFAULT_RERANKER
from legajo.errors import ModelError, notify
from legajo.models.cache import OF_PAIRS, Card, Output, Recipe, digest
from legajo.models.encoder import Network, open_session, probes
from legajo.models.graph import DebertaGraph, Graph, QuantisedDebertaGraph, QuantisedGraph, Weights, is_deberta
from legajo.models.tokenizer import Tokenizer, Tokens, write_tokenizer

# A model's own files, from a folder or the hub, and what they say of it.

_DESCRIPTIONS = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
]
# A longer window costs memory by its square, and passages are far shorter.
_MAX_TOKENS = 2048


class Source:
    def __init__(self, recipe: Recipe) -> None:
        self.name = recipe.model
        weights = recipe.onnx_file or "model.safetensors"
        self._files = [*_DESCRIPTIONS, weights]
        self.folder = Path(self.name)
        self._is_local = self.folder.is_dir()
        if not self._is_local:
            if self.folder.is_absolute():
                raise ModelError(f'There is no model folder "{self.name}". Correct `model` in the settings.')
            self._download()
        self.weights = self.folder / weights
        for needed in ("config.json", "tokenizer.json", weights):
            if not (self.folder / needed).is_file():
                raise ModelError(
                    f'The model "{self.name}" has no {needed}. It needs config.json, tokenizer.json, and either '
                    "model.safetensors or the file that `onnx_file` names."
                )
        self.config: dict[str, Any] = self.read("config.json")
        self.external_data = self._fetch_external_data(recipe.onnx_file) if recipe.onnx_file else []

    def _download(self) -> None:
        # the hub's client is slow to import

        self.folder = download(self.name, self._files)

    def _fetch_external_data(self, onnx_file: str) -> list[Path]:
        """Return the files beside an ONNX file that hold its weights, as they must past 2 GB."""
        try:
            names = sorted(set(_locations(onnx.load(self.weights, load_external_data=False))))
        except DecodeError as error:
            raise ModelError(f"{self.weights} is damaged ({error}). Delete it and fetch it again.") from error
        self._files += [str(PurePosixPath(onnx_file).parent / name) for name in names]
        if names and not self._is_local:
            self._download()
        for name in names:
            if Path(name).name != name or not (self.weights.parent / name).is_file():
                raise ModelError(f'The model "{self.name}" needs a file "{name}" in the same folder as {onnx_file}.')
        return [self.weights.parent / name for name in names]

    def read(self, name: str) -> Any:
        file = self.folder / name
        return json.loads(file.read_bytes()) if file.is_file() else {}

    def identity(self) -> str:
        hashes = []
        for name in self._files:
            if (self.folder / name).is_file():
                with (self.folder / name).open("rb") as stream:
                    hashes.append(hashlib.file_digest(stream, "sha256").hexdigest())
        return digest(hashes)

    @property
    def first_position(self) -> int:
        """RoBERTa and its kin number positions from after the padding token."""
        offset = self.config.get("model_type") in ("xlm-roberta", "roberta", "camembert", "mpnet")
        return int(self.config.get("pad_token_id", 1)) + 1 if offset else 0

    def max_tokens(self) -> int:
        positions = self.config.get("max_position_embeddings", 512) - self.first_position
        trained = self.read("sentence_bert_config.json").get("max_seq_length")
        stated = trained or self.read("tokenizer_config.json").get("model_max_length") or positions
        return int(min(positions, stated, _MAX_TOKENS))

    def prefixes(self) -> tuple[str, str]:
        prompts = self.read("config_sentence_transformers.json").get("prompts") or {}
        passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus")
        return prompts.get("query") or "", passage or ""

    def labels(self) -> list[str]:
        """What each logit of an entailment model stands for. Models differ in the order."""
        named = self.config.get("id2label", {})
        labels = [named[number].lower() for number in sorted(named)]
        if sorted(labels) != ["contradiction", "entailment", "neutral"]:
            raise ModelError(
                f'The model "{self.name}" is not an entailment model. '
                "Choose one whose labels are entailment, neutral and contradiction."
            )
        return labels

    def refuse_dense_layers(self) -> None:
        if any(module["type"].endswith("Dense") for module in self.read("modules.json")):
            raise ModelError(
                f'The model "{self.name}" has a dense layer after its pooling, which Legajo does not run. '
                "Serve it elsewhere and set `base_url`, or choose another."
            )

    def pooling(self) -> Output:
        stated = self.read("1_Pooling/config.json")
        flags = [key.removeprefix("pooling_mode_") for key, on in stated.items() if on is True and "mode_" in key]
        mode = stated.get("pooling_mode") or "+".join(flags) or "mean"
        if mode in ("cls", "cls_token"):
            return "cls"
        if mode in ("mean", "mean_tokens"):
            return "mean"
        raise ModelError(
            f'The model "{self.name}" pools by {mode}, and Legajo by "cls" or "mean". '
            "Serve it elsewhere and set `base_url`, or choose another."
        )


def _locations(message: Message) -> Iterator[str]:
    """The file of each tensor that is stored outside the graph. Tensors are in nodes and subgraphs too."""
    if isinstance(message, onnx.TensorProto):
        yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _locations(inner)


# Turns a model's files into a build: a quantised graph, its word table, its tokenizer and its card.


_WORDS = "embeddings.word_embeddings.weight"
_FAMILY = re.compile(r"^(?:bert|roberta|deberta)\.")
_ROWS_AT_ONCE = 16_384
# Rounding stays well inside these on average; saturation does not.
_LEAST_COSINE = 0.99
_MOST_LOGIT_ERROR = 0.3


def build(recipe: Recipe, folder: Path) -> None:
    source = Source(recipe)
    output = recipe.output or source.pooling()
    if output not in OF_PAIRS:
        source.refuse_dense_layers()
    labels = source.labels() if output == "entailment" else []
    vocabulary = write_tokenizer(source.read("tokenizer.json"), folder)
    texts = probes(Tokenizer(folder), output, source.max_tokens())
    if recipe.onnx_file:
        shutil.copyfile(source.weights, folder / "graph.onnx")
        for file in source.external_data:
            shutil.copyfile(file, folder / file.name)
        precision, network = "as published", Network(open_session(str(folder / "graph.onnx")), output, None)
    else:
        precision, network = _write_graph(source, output, texts, folder)
    probe = network.run(texts[0]).tolist()
    if output == "score" and len(probe) != 1:
        raise _not_a_reranker(source)
    card = Card(
        source.identity(), output, source.max_tokens(), *source.prefixes(), vocabulary, precision, probe, labels
    )
    # An older Legajo on this machine shares the cache, and refuses a card with a key that it does not know.
    stated = {key: value for key, value in asdict(card).items() if key != "labels" or value}
    (folder / "card.json").write_text(json.dumps(stated))


def _write_graph(source: Source, output: Output, texts: list[Tokens], folder: Path) -> tuple[str, Network]:
    """Keep the fastest precision that agrees with fp32 on this machine."""
    weights, words = _read_weights(source, folder)
    if output == "score" and not any(name.startswith("classifier.") for name in weights):
        raise _not_a_reranker(source)

    model = (weights, source.config, source.first_position, output)
    exact, quantised = (DebertaGraph, QuantisedDebertaGraph) if is_deberta(source.config) else (Graph, QuantisedGraph)
    expected, peaks = _measure(exact(*model), output, words, texts)
    # x86 CPUs without VNNI add pairs of products in 16 bits, which weights of 7 bits cannot overflow.
    for bits in (8, 7, None):
        graph = (quantised(*model, peaks, bits) if bits else exact(*model)).serialize()
        network = Network(open_session(graph), output, words)
        if _agree(np.stack([network.run(tokens) for tokens in texts]), expected, output):
            break
    (folder / "graph.onnx").write_bytes(graph)
    return f"int{bits}" if bits else "fp32", network


def _measure(
    graph: Graph, output: Output, words: NDArray[np.float16], texts: list[Tokens]
) -> tuple[NDArray[np.float32], Weights]:
    """The graph's outputs, and the peak of each channel that each of its dense layers reads."""
    tensors = sorted(set(graph.dense_inputs.values()))
    network = Network(open_session(graph.serialize(also=tensors)), output, words)
    seen = [[np.abs(value[0]).max(axis=0) for value in network.session.run(tensors, network.inputs(t))] for t in texts]
    peaks = {tensor: np.max(values, axis=0) for tensor, *values in zip(tensors, *seen, strict=True)}
    outputs = np.stack([network.run(tokens) for tokens in texts])
    return outputs, {layer: peaks[tensor] for layer, tensor in graph.dense_inputs.items()}


def _agree(found: NDArray[np.float32], expected: NDArray[np.float32], output: Output) -> bool:
    if output in OF_PAIRS:
        return bool(np.abs(found - expected).mean() <= _MOST_LOGIT_ERROR)
    cosines = (found * expected).sum(axis=1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
    return bool(cosines.mean() >= _LEAST_COSINE)


def _read_weights(source: Source, folder: Path) -> tuple[Weights, NDArray[np.float16]]:
    config = source.config
    design = (config.get("hidden_act", "gelu"), config.get("position_embedding_type", "absolute"))
    is_bert = config.get("model_type") in ("bert", "xlm-roberta", "roberta") and design == ("gelu", "absolute")
    if not (is_bert or is_deberta(config)):
        raise ModelError(
            f'The model "{source.name}" ({config.get("model_type")}) is not a plain BERT, XLM-R or DeBERTa-v3 model. '
            'Name its own ONNX file, as in `onnx_file = "onnx/model.onnx"`, or choose another.'
        )
    try:
        with safe_open(source.weights, "numpy") as file:
            stored = {_FAMILY.sub("", name): name for name in file.keys()}  # noqa: SIM118
            _write_words(source, stored.pop(_WORDS), folder / "words.npy")
            weights = {name: file.get_tensor(full).astype(np.float32) for name, full in stored.items()}
        return weights, np.load(folder / "words.npy", mmap_mode="r")
    except SafetensorError as error:
        raise ModelError(f"{source.weights} is damaged ({error}). Delete it and fetch it again.") from error


def _write_words(source: Source, name: str, target: Path) -> None:
    with safe_open(source.weights, "numpy") as file:
        rows, width = file.get_slice(name).get_shape()
    with target.open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f2", "fortran_order": False, "shape": (rows, width)})
        for start in range(0, rows, _ROWS_AT_ONCE):
            with safe_open(source.weights, "numpy") as file:  # closing it gives back the pages that were read
                stream.write(file.get_slice(name)[start : min(start + _ROWS_AT_ONCE, rows)].astype("<f2").tobytes())


def _not_a_reranker(source: Source) -> ModelError:
    return ModelError(f'The model "{source.name}" is not a reranker. Choose a cross-encoder that gives one score.')


# Downloads from the Hugging Face hub.

# The commits that were measured, so that two machines get the same model whenever they fetch it.
PINNED = {
    DEFAULT_EMBEDDER: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    DEFAULT_RERANKER: "1427fd652930e4ba29e8149678df786c240d8825",
    DEFAULT_ENTAILMENT: "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
}


def download(model: str, files: list[str]) -> Path:
    """Return a folder with those of `files` that the model has. With no network, the hub client's cache is used.

    `model` is a name on the hub, and may end in `@` and a commit, a tag or a branch.
    """
    name, _, asked = model.partition("@")
    try:
        try:
            return _snapshot(name, asked or PINNED.get(name), files)
        except RevisionNotFoundError:
            if asked:
                raise
            notify(f'The hub lacks the revision of "{name}" that Legajo pins, as a mirror may. Its newest is used.')
            return _snapshot(name, None, files)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        cause = "the hub cannot be reached" if isinstance(error, FileNotFoundError) else str(error).partition("\n")[0]
        raise ModelError(
            f'Could not download the model "{model}": {cause.rstrip(".")}. '
            "Check its name and the connection, or set `model` to a folder that holds its files."
        ) from error


def _snapshot(name: str, revision: str | None, files: list[str]) -> Path:
    offline = not _hub_answers(name, revision)
    return Path(snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=offline))


def _hub_answers(name: str, revision: str | None) -> bool:
    """Asked apart because the first request of `snapshot_download` has no timeout."""
    if constants.HF_HUB_OFFLINE:
        return False
    try:
        model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except httpx2.TransportError:
        return False
    except HfHubHTTPError as error:
        if error.response.is_server_error or error.response.status_code == httpx2.codes.TOO_MANY_REQUESTS:
            return False
        raise
    return True

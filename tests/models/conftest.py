import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download


@pytest.fixture(scope="session")
def reference():
    """Outputs of sentence-transformers in fp32, written by make_reference.py."""
    return json.loads(Path(__file__).with_name("reference.json").read_text())


@pytest.fixture
def model_folder(tmp_path, monkeypatch):
    """A small real model in a folder that the test may change, and an empty cache."""
    monkeypatch.setenv("LEGAJO_CACHE", str(tmp_path / "cache"))
    files = ["config.json", "tokenizer.json", "sentence_bert_config.json", "1_Pooling/config.json", "model.safetensors"]
    snapshot = Path(snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=files))
    folder = tmp_path / "mi modelo 1.0"
    (folder / "1_Pooling").mkdir(parents=True)
    for name in files:
        shutil.copyfile(snapshot / name, folder / name)
    return folder

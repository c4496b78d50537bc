"""Hub files and encoders, against a loopback imitation of the Hub.

`huggingface_hub` reads its environment variables on import, so the fetching is done in a process
of its own: once online, and once offline with the cache that the first one filled.
"""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import upstream
from labelspace.datasets import hub
from labelspace.datasets.resources import REVISION_FILE, Need
from labelspace.datasets.sources import File, Source, source_of
from labelspace.datasets.transfer import DownloadError
from labelspace.files import read_json

NEEDED = {"config.json": b"{}", "spiece.model": b"pieces", "model.safetensors": b"weights"}
UNNEEDED = {"pytorch_model.bin": b"old", "onnx/model.onnx": b"graph", "modeling.py": b"code"}
REPOSITORIES = {
    "owner/encoder": {"main": NEEDED | UNNEEDED, "v1": NEEDED | {"model.safetensors": b"first"}},
    "owner/no-weights": {"main": {"config.json": b"{}", "vocab.txt": b"a"}},
    "datasets/owner/set": {"main": {"en/a.txt": b"new"}, "v1": {"en/a.txt": b"older"}},
}
ENCODERS = ["owner/encoder", "owner/encoder@v1", "owner/encoder@v9", "owner/no-weights", "owner/x"]
SOURCES = {name: source_of(Need("encoder", name), []) for name in ENCODERS} | {
    "file": Source(layouts=[[File(path="a.txt", urls=["hf://datasets/owner/set@v1/en/a.txt"])]])
}
CHECK_AND_FETCH = """
import json, pathlib, sys
from labelspace import InputError
from labelspace.datasets.availability import check_source
from labelspace.datasets.download import fetch
from labelspace.datasets.sources import Source

root, results = pathlib.Path(sys.argv[1]), {}
for name, fields in json.load(sys.stdin).items():
    check = check_source(Source(**fields), root)
    results[name] = {"ok": check.ok, "bytes": check.bytes_to_download, "error": None}
    try:
        fetch(Source(**fields), root)
    except InputError as error:
        results[name]["error"] = str(error)
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, requests, found = tmp_path_factory.mktemp("hub"), [], {}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    with upstream.hub(REPOSITORIES, requests) as address:
        settings = {"HF_ENDPOINT": address, "HF_HOME": str(folder / "home"), "HF_TOKEN": "made-up"}
        for name, offline in (("online", "0"), ("offline", "1")):
            output = subprocess.check_output(
                [sys.executable, "-c", CHECK_AND_FETCH, folder / name],
                input=json.dumps({key: each.model_dump() for key, each in SOURCES.items()}),
                env=inherited | settings | {"HF_HUB_OFFLINE": offline},
                text=True,
            )
            found[name] = SimpleNamespace(
                root=folder / name, results=json.loads(output), requests=requests.copy()
            )
            requests.clear()
    return found


pytestmark = pytest.mark.xdist_group("hub")


@pytest.mark.parametrize("mode", ["online", "offline"])
def test_an_encoder_comes_with_its_commit_and_only_the_files_needed(runs, mode):
    for suffix, revision, weights in (("", "main", b"weights"), ("@v1", "v1", b"first")):
        folder = runs[mode].root / f"encoders/owner--encoder{suffix}"
        assert {path.name for path in folder.iterdir()} == {*NEEDED, REVISION_FILE}
        assert (folder / "model.safetensors").read_bytes() == weights
        assert read_json(folder / REVISION_FILE)["commit"] == upstream.commit_of(revision)


@pytest.mark.parametrize("mode", ["online", "offline"])
def test_a_file_keeps_its_revision_and_a_check_foretells_the_fetch(runs, mode):
    results = runs[mode].results
    assert (runs[mode].root / "a.txt").read_bytes() == b"older"
    assert all(each["ok"] == (each["error"] is None) for each in results.values())
    assert (results["file"]["bytes"], results["owner/encoder"]["bytes"]) == (5, 15)


def test_requests_carry_the_token_and_offline_there_are_none(runs):
    requests = [each for each in runs["online"].requests if "owner/" in each[1]]
    assert {headers["Authorization"] for _, _, headers in requests} == {"Bearer made-up"}
    assert all(headers["User-Agent"].startswith("labelspace/") for _, _, headers in requests)
    assert not [path for _, path, _ in requests if path.endswith(tuple(UNNEEDED))]
    assert not runs["offline"].requests


@pytest.mark.parametrize(
    ("mode", "name", "reason"),
    [
        ("online", "owner/x", "no such repository"),
        ("online", "owner/encoder@v9", "no such revision"),
        ("online", "owner/no-weights", "no model.safetensors"),
        ("offline", "owner/x", "HF_HUB_OFFLINE is set"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_no_folder(runs, mode, name, reason):
    folder = runs[mode].root / SOURCES[name].layouts[0][0].path
    assert reason in runs[mode].results[name]["error"]
    assert str(folder) in runs[mode].results[name]["error"]
    assert not folder.exists()


def test_shards_come_with_their_index_and_a_tokenizer_is_required():
    shards = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
    weights = [*shards, "model.safetensors.index.json"]
    assert hub.encoder_files([*weights, "pytorch_model.bin", "vocab.txt"]) == [
        "vocab.txt",
        *weights,
    ]
    with pytest.raises(DownloadError, match=r"tokenizer\.json"):
        hub.encoder_files(weights)

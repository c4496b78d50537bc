"""Files and encoders from the Hugging Face Hub.

Everything goes through `huggingface_hub`, so `HF_TOKEN`, `HF_HUB_OFFLINE`, `HF_ENDPOINT` and the
user's cache apply. Files are copied out of that cache, so that clearing it breaks no study.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import errors

from labelspace import __version__
from labelspace.datasets.progress import DownloadProgress
from labelspace.datasets.resources import REVISION_FILE
from labelspace.datasets.transfer import TIMEOUT_SECONDS, DownloadError
from labelspace.errors import InputError
from labelspace.files import atomic, write_json

SCHEME = "hf://"
_ADDRESS = re.compile(r"hf://(datasets/)?([^/]+/[^/@]+)(?:@([^/]+))?/(.+)")
_CLIENT: dict[str, Any] = {"library_name": "labelspace", "library_version": __version__}

_SETTINGS_FILES = (
    "config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "README.md",  # It names the licence.
)
_MODULE_FILE = re.compile(
    r"modules\.json|sentence_bert_config\.json"
    r"|\d+_\w+/(config\.json|model\.safetensors|pytorch_model\.bin)"
)
"""The files that give a sentence-transformers encoder's pooling, dense layers and length."""
_VOCABULARY_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "merges.txt", "*.model")
_WEIGHT_FORMATS = (
    ("model.safetensors",),
    ("model-*-of-*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin",),
    ("pytorch_model-*-of-*.bin", "pytorch_model.bin.index.json"),
)
"""In order of preference. Only the first that a repository has is fetched."""

_REASONS = {
    errors.GatedRepoError: "it is gated. Accept its terms on the Hub, and set HF_TOKEN",
    errors.RepositoryNotFoundError: "the Hub has no such repository. If private, set HF_TOKEN",
    errors.RevisionNotFoundError: "the repository has no such revision",
    errors.RemoteEntryNotFoundError: "the repository lacks a file that is needed",
    errors.HFValidationError: "it is neither a folder nor a valid name on the Hub",
}


@contextmanager
def _as_download_error() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, httpx2.HTTPError, errors.XetDownloadError) as error:
        reason = next((text for kind, text in _REASONS.items() if isinstance(error, kind)), None)
        if reason is None and huggingface_hub.is_offline_mode():
            reason = "HF_HUB_OFFLINE is set, and it is not in the Hugging Face cache"
        raise DownloadError(reason or " ".join(str(error.__cause__ or error).split())) from error


def _locate(url: str) -> dict[str, Any]:
    """The arguments that name the file of an `hf://` address to `huggingface_hub`."""
    if not (parts := _ADDRESS.fullmatch(url)):
        raise DownloadError("it is not of the form hf://[datasets/]OWNER/NAME[@REVISION]/FILE")
    is_dataset, repo_id, revision, filename = parts.groups()
    repo_type = "dataset" if is_dataset else "model"
    return {"repo_id": repo_id, "filename": filename, "repo_type": repo_type, "revision": revision}


def _download(**location: Any) -> Path:
    with _as_download_error():
        path = huggingface_hub.hf_hub_download(**location, **_CLIENT, tqdm_class=DownloadProgress)
    return Path(path)


def download_file(url: str) -> Path:
    """Fetch an `hf://` address, and return the file's path in the Hugging Face cache."""
    return _download(**_locate(url))


def probe_file(url: str, timeout: float) -> int | None:
    """The size of the file at an `hf://` address. Raises `DownloadError` if it cannot be had."""
    location = _locate(url)
    try:
        with _as_download_error():
            address = huggingface_hub.hf_hub_url(**location)
            return huggingface_hub.get_hf_file_metadata(address, timeout=timeout, **_CLIENT).size
    except DownloadError as error:
        try:
            return _download(**location, local_files_only=True).stat().st_size
        except DownloadError:
            raise error from None


def module_files(listed: Iterable[str]) -> list[str]:
    """Choose the files of a sentence-transformers encoder's modules.

    >>> module_files(["modules.json", "2_Dense/model.safetensors", "2_Dense/pytorch_model.bin"])
    ['2_Dense/model.safetensors', 'modules.json']
    """
    found = set(filter(_MODULE_FILE.fullmatch, listed))
    safe = (name for name in found if name.endswith(".safetensors"))
    return sorted(found - {name.replace("model.safetensors", "pytorch_model.bin") for name in safe})


def encoder_files(listed: Iterable[str]) -> list[str]:
    """Choose the files that loading an encoder needs, with the weights last.

    >>> encoder_files(["README.md", "config.json", "model.safetensors", "onnx/model.onnx",
    ...                "pytorch_model.bin", "vocab.txt"])
    ['config.json', 'README.md', 'vocab.txt', 'model.safetensors']
    """
    listed = list(listed)
    top_level = sorted(name for name in listed if "/" not in name)

    def matching(patterns: Iterable[str]) -> list[str]:
        return [name for pattern in patterns for name in top_level if fnmatch(name, pattern)]

    # A format counts as present when its last file is, which for shards is their index.
    weights = next((matching(form) for form in _WEIGHT_FORMATS if form[-1] in top_level), [])
    vocabulary = matching(_VOCABULARY_FILES)
    if not weights:
        raise DownloadError("it has no model.safetensors or pytorch_model.bin")
    if not vocabulary:
        raise DownloadError("it has no tokenizer.json, vocab.txt or SentencePiece model")
    return [*matching(_SETTINGS_FILES), *module_files(listed), *vocabulary, *weights]


def _needed_files(repo_id: str, revision: str | None, timeout: float) -> dict[str, int | None]:
    """The encoder's files and their sizes, as the Hub lists them or else as the cache has them."""
    try:
        with _as_download_error():
            info = huggingface_hub.HfApi(**_CLIENT).model_info(
                repo_id, revision=revision, files_metadata=True, timeout=timeout
            )
    except DownloadError as error:
        try:
            config = _download(
                repo_id=repo_id, filename="config.json", revision=revision, local_files_only=True
            )
            files = (path for path in config.parent.rglob("*") if path.is_file())
            cached = {f.relative_to(config.parent).as_posix(): f.stat().st_size for f in files}
            if "config_sentence_transformers.json" in cached and "modules.json" not in cached:
                raise DownloadError("its modules are not in the cache")
            return {name: cached[name] for name in encoder_files(cached)}
        except (DownloadError, OSError):
            raise error from None
    sizes = {file.rfilename: file.size for file in info.siblings or []}
    return {name: sizes[name] for name in encoder_files(sizes)}


def probe_encoder(name: str, timeout: float) -> int | None:
    """The size of an encoder's files, if known. Raises `DownloadError` if it cannot be had."""
    repo_id, _, revision = name.partition("@")
    sizes = _needed_files(repo_id, revision or None, timeout).values()
    return None if None in sizes else sum(size or 0 for size in sizes)


def download_encoder(name: str, folder: Path, timeout: float) -> None:
    """Fill a new folder with an encoder's files, all from one commit, and record that commit.

    Args:
        name: A repository, as `NAME` or `NAME@REVISION`. A revision is a branch, tag or commit.
        folder: The folder to create.
        timeout: Seconds to wait for the list of files, before falling back on the cache.

    Raises:
        DownloadError: If neither the Hub nor the cache has the encoder.
    """
    repo_id, _, revision = name.partition("@")
    config = _download(repo_id=repo_id, filename="config.json", revision=revision or None)
    commit = config.parent.name  # The cache keeps a commit's files in `snapshots/COMMIT/`.
    folder.mkdir()
    _copy_files(_needed_files(repo_id, commit, timeout), repo_id, commit, folder)


def add_modules(folder: Path, repo_id: str, commit: str) -> None:
    """Add the sentence-transformers modules to a folder that was fetched without them.

    Raises:
        InputError: If they cannot be had. Without them the encoder might give wrong vectors.
    """
    try:
        names = module_files(_needed_files(repo_id, commit, TIMEOUT_SECONDS))
        _copy_files(names, repo_id, commit, folder)
    except (DownloadError, OSError) as error:
        raise InputError(
            f"{folder} lacks the files that say how {repo_id} pools its tokens, and they cannot be "
            f"added: {error!s:.300}. Remove the folder, and fetch it again with a network."
        ) from error


def _copy_files(names: Iterable[str], repo_id: str, commit: str, folder: Path) -> None:
    for name in names:
        cached = _download(repo_id=repo_id, filename=name, revision=commit)
        with atomic(folder / name) as draft:
            shutil.copyfile(cached, draft)
    write_json(folder / REVISION_FILE, {"repository": repo_id, "commit": commit, "modules": True})

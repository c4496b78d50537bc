"""Opening a pretrained encoder's Hugging Face folder, and checking that its parts fit together.

Nothing here can run or fetch anything on a folder's say-so. Only local files are read, remote code
is off, and the attention code is named explicitly, since a name in `config.json` can make
transformers download a kernel.
"""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import metadata_load
from yaml import YAMLError

from labelspace.datasets.resources import REVISION_FILE
from labelspace.errors import InputError, preview
from labelspace.files import read_json

log = logging.getLogger("labelspace")

LOCAL_ONLY = {"trust_remote_code": False, "local_files_only": True}
E5_PREFIX = "query: "
"""What E5's authors prescribe for texts that are used as features."""
_E5_NAME = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)


def import_transformers() -> Any:
    """Import transformers, silenced. That takes seconds, which jobs on cached states are spared."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def model_class(config: Any) -> Any:
    """The class that gives token states for this config. Of a T5, that is the encoder alone."""
    library = import_transformers()
    if type(config) in library.MODEL_FOR_TEXT_ENCODING_MAPPING:
        return library.AutoModelForTextEncoding
    return library.AutoModel


def _without_layer_numbers(names: Iterable[str]) -> set[str]:
    return {re.sub(r"\.\d+\.", ".N.", name) for name in names}


def _check_weights(source: Path, model: Any, report: Mapping[str, Any]) -> None:
    """Refuse weights that would leave part of the model random, or that have layers it lacks.

    Token states never reach the pooler or a task head, so those may be missing or extra.
    """
    missing = [name for name in report["missing_keys"] if not name.startswith("pooler.")]
    misshapen = [name for name, *_ in report["mismatched_keys"]]
    unused = [key.removeprefix(f"{model.base_model_prefix}.") for key in report["unexpected_keys"]]
    known = _without_layer_numbers(model.state_dict())
    extra_layers = [name for name in unused if _without_layer_numbers([name]) <= known]
    faults = {"missing": missing, "of another shape": misshapen, "in extra layers": extra_layers}
    described = [
        f"{len(names)} {fault} ({preview(sorted(names), 2)})"
        for fault, names in faults.items()
        if names
    ]
    if described:
        raise InputError(
            f"The weights in {source} do not match its config.json. Tensors: "
            f"{'; '.join(described)}. Use the config and the weights of one and the same model."
        )
    body = tuple(f"{name}." for name, _ in model.named_children() if name != "pooler")
    if ignored := sorted(name for name in unused if name.startswith(body)):
        log.warning(
            "The config.json in %s has no use for its tensors %s.", source, preview(ignored)
        )


def open_pretrained(source: Path) -> tuple[Any, Any]:
    """Load the encoder in a Hugging Face folder.

    Args:
        source: A folder with `config.json`, weights and tokenizer files.

    Returns:
        The transformers model, in float32 on the CPU, and its tokenizer.

    Raises:
        InputError: If a part is missing or damaged, or the parts do not fit together.
    """
    library = import_transformers()
    try:
        config = library.AutoConfig.from_pretrained(source, **LOCAL_ONLY)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # A missing pooler is the same every time.
            model, report = model_class(config).from_pretrained(
                source,
                attn_implementation="eager",
                dtype=torch.float32,
                ignore_mismatched_sizes=True,  # They are reported, and refused below.
                output_loading_info=True,
                **LOCAL_ONLY,
            )
        tokenizer = library.AutoTokenizer.from_pretrained(source, **LOCAL_ONLY)
    except Exception as error:  # The readers share no error class: tokenizers raises `Exception`.
        raise InputError(
            f"The encoder {source} cannot be opened: {error!s:.500}\n"
            "Replace the folder or, if labelspace fetched it, remove it to fetch it again."
        ) from error
    _check_weights(source, model, report)
    if len(tokenizer) < model.config.vocab_size / 2:
        raise InputError(
            f"The tokenizer of {source} knows {len(tokenizer)} pieces and its model "
            f"{model.config.vocab_size}. Add its vocab.txt, tokenizer.json or SentencePiece model "
            "to the folder."
        )
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(
            f"The encoder {source} has a {type(tokenizer).__name__}, which cannot be stored as "
            "tokenizer.json. Choose another encoder."
        )
    return model, tokenizer


def read_object(path: Path) -> dict[str, Any]:
    """The JSON object in an optional file of an encoder's folder."""
    try:
        return dict(read_json(path)) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a JSON object ({error}). Mend or remove it.") from error


def complete_download(source: Path) -> None:
    """Fetch the modules of a sentence-transformers encoder that was downloaded without them."""
    record = read_object(source / REVISION_FILE)
    is_sentence_encoder = (source / "config_sentence_transformers.json").exists()
    if record and is_sentence_encoder and not record.get("modules"):
        from labelspace.datasets import hub

        hub.add_modules(source, record["repository"], record["commit"])


def hub_commit(source: Path) -> str | None:
    """The commit from which the encoder in `source` was fetched, if the folder records it."""
    return read_object(source / REVISION_FILE).get("commit")


def licence(source: Path) -> str:
    """The licence that the model card in `source` names, or an empty string."""
    try:
        return str((metadata_load(source / "README.md") or {}).get("license", ""))
    except (OSError, ValueError, YAMLError):
        return ""


def text_prefix(source: Path) -> str:
    """What the encoder in `source` expects before each text.

    That is its sentence-transformers default prompt if it has one. E5 models declare none, and are
    recognised by the name of their repository or folder.

    >>> text_prefix(Path("intfloat--e5-small-v2")), text_prefix(Path("bert-base"))
    ('query: ', '')
    """
    settings = read_object(source / "config_sentence_transformers.json")
    prompts, default = settings.get("prompts") or {}, settings.get("default_prompt_name")
    if default in prompts:
        return str(prompts[default])
    in_hub_cache = source.parent.name == "snapshots"  # As in models--OWNER--NAME/snapshots/COMMIT.
    folder_name = source.parent.parent.name if in_hub_cache else source.name
    name = read_object(source / REVISION_FILE).get("repository", folder_name)
    return E5_PREFIX if _E5_NAME.search(name) else ""

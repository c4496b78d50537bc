"""What a sentence-transformers encoder declares beyond its transformer: pooling, layers, length.

The files are read as data. A module that is not known here is refused, and never imported.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NamedTuple, get_args

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.errors import InputError
from labelspace.features.base import Activation, DenseLayer, Pooling
from labelspace.features.pretrained import read_object
from labelspace.files import read_json
from labelspace.nn.pooling import pool

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
"""How sentence-transformers named the modes before it had the key `pooling_mode`."""
_ACTIVATIONS: dict[Activation, type[nn.Module]] = {
    "Identity": nn.Identity,
    "Tanh": nn.Tanh,
    "ReLU": nn.ReLU,
    "GELU": nn.GELU,
    "Sigmoid": nn.Sigmoid,
}


class Pool(nn.Module):
    """Maps B x T x width token states without padding to B x 1 x width."""

    def __init__(self, mode: Pooling) -> None:
        super().__init__()
        self.mode = mode

    def forward(self, states: Tensor) -> Tensor:
        if self.mode == "mean":
            return states.mean(1, keepdim=True)
        return pool(states, torch.ones_like(states[:, :, 0], dtype=torch.bool), self.mode)[:, None]


class Dense(nn.Module):
    """A Dense module, with the Normalize module before it if there is one."""

    def __init__(self, layer: DenseLayer) -> None:
        super().__init__()
        self.unit_input = layer.unit_input
        self.linear = nn.utils.skip_init(nn.Linear, layer.inputs, layer.outputs, layer.bias)
        self.activation = _ACTIVATIONS[layer.activation]()

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.linear(F.normalize(x, dim=-1) if self.unit_input else x))


class SentenceModules(NamedTuple):
    """The steps from token states to a text's vector, which is always scaled to length 1 later.

    Attributes:
        pooling: How the token states become one vector.
        layers: The dense layers after that.
        weights: Their tensors, named as in an `nn.Sequential` of `Dense`.
        declared: Whether the folder is a sentence-transformers model.
        length: The most tokens that it reads, if it says so itself.
        lower_case: Whether texts are put in lower case before its tokenizer sees them.
    """

    pooling: Pooling = "mean"
    layers: Sequence[DenseLayer] = ()
    weights: Mapping[str, Tensor] = {}
    declared: bool = False
    length: int | None = None
    lower_case: bool = False


def read_modules(source: Path, prefix: str) -> SentenceModules:
    """Read an encoder folder's `modules.json`. Without one, a text's vector is its tokens' mean.

    Args:
        source: The encoder's Hugging Face folder.
        prefix: What will be put before each text.

    Raises:
        InputError: If a module is damaged, or would give other vectors here than in that library.
    """
    if not (source / "modules.json").exists():
        return SentenceModules()
    try:
        return _read_modules(source, prefix)
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        RuntimeError,
        SafetensorError,
        UnpicklingError,
    ) as error:
        raise InputError(
            f"The modules in {source / 'modules.json'} cannot be read: {error!r:.300}. Copy the "
            "encoder's whole folder, subfolders included."
        ) from error


def _refusal(source: Path, feature: str) -> InputError:
    return InputError(
        f"The encoder {source} uses {feature}, which labelspace does not support. Choose another "
        "encoder, or use a copy without modules.json to take the mean of its token states."
    )


def _read_modules(source: Path, prefix: str) -> SentenceModules:
    listed = read_json(source / "modules.json")
    kinds = [_kind(str(each["type"])) for each in listed]
    for kind in kinds:
        if kind not in ("Transformer", "Pooling", "Dense", "Normalize", "Dropout"):
            raise _refusal(source, f"the module {kind!r:.100}")
    if kinds[:2] != ["Transformer", "Pooling"] or {"Transformer", "Pooling"} & set(kinds[2:]):
        raise _refusal(source, f"the sequence of modules {', '.join(kinds)}")
    settings = read_object(source / "sentence_bert_config.json")
    for key in ("processing_kwargs", "query_length", "document_length"):
        if settings.get(key):
            raise _refusal(source, f"the setting {key}")

    folders = [source / each["path"] for each in listed]
    layers: list[DenseLayer] = []
    weights: dict[str, Tensor] = {}
    unit_input = False
    for kind, folder in zip(kinds[2:], folders[2:], strict=True):
        for key, value in read_object(folder / "config.json").items():
            is_rewired = key.startswith("module_") and value not in (None, "sentence_embedding")
            if is_rewired or (key == "use_residual" and value):
                raise _refusal(source, f"a {kind} module with {key}")
        if kind == "Dense":
            layer, tensors = _read_dense(source, folder, unit_input)
            weights |= {f"{len(layers)}.{name}": each for name, each in tensors.items()}
            layers.append(layer)
        unit_input = kind == "Normalize" or (unit_input and kind == "Dropout")
    length = settings.get("max_seq_length")
    pooling = _read_pooling(source, folders[1], prefix)
    lower_case = bool(settings.get("do_lower_case"))
    return SentenceModules(pooling, layers, weights, True, length and int(length), lower_case)


def _kind(class_path: str) -> str:
    """The name of one of the library's own classes, or else the whole path."""
    is_own = class_path.startswith("sentence_transformers.")
    return class_path.rpartition(".")[2] if is_own else class_path


def _read_pooling(source: Path, folder: Path, prefix: str) -> Any:
    config = dict(read_json(folder / "config.json"))
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    given = config.get("pooling_mode") or flagged or "mean"
    modes = [given] if isinstance(given, str) else given
    if len(modes) > 1 or modes[0] not in get_args(Pooling):
        raise _refusal(source, f"the pooling {' + '.join(modes):.100}")
    if prefix and not config.get("include_prompt", True):
        raise _refusal(source, "pooling that leaves out its prompt (include_prompt: false)")
    return modes[0]


def _read_dense(source: Path, folder: Path, unit_input: bool) -> tuple[DenseLayer, dict]:
    config = dict(read_json(folder / "config.json"))
    activation = str(config.get("activation_function", "torch.nn.Tanh"))
    name = activation.rpartition(".")[2]
    if not activation.startswith("torch.") or name not in _ACTIVATIONS:
        raise _refusal(source, f"a Dense module with the activation {activation!r:.100}")
    layer = DenseLayer(
        inputs=config["in_features"],
        outputs=config["out_features"],
        bias=config.get("bias", True),
        activation=name,
        unit_input=unit_input,
    )
    if (folder / "model.safetensors").exists():
        tensors = load_file(folder / "model.safetensors")
    else:
        tensors = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    module = Dense(layer)
    module.load_state_dict(tensors)  # This checks their names and shapes.
    return layer, module.state_dict()

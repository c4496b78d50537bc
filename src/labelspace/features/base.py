"""The base classes. A featurizer is a specification, and the folder that fitting it filled."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from labelspace.data.ragged import Ragged
from labelspace.data.text import WORD_SPLITTING
from labelspace.datasets.resources import Need, Resources
from labelspace.exported.windows import Windows
from labelspace.files import read_json, write_json


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12))


class Spec(BaseModel):
    """A featurizer's settings. `kind` is its name among a method's inputs."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    kind: ClassVar[str]
    pretrained: ClassVar[bool] = False
    """Whether fitting ignores the training texts, so that any set of them gives the same output."""
    always_cache_test: ClassVar[bool] = False
    """Cache the test features however large they are, because they are slow to make on a CPU."""
    stores_encoder: ClassVar[bool] = False
    """Whether the fitted featurizer holds a transformer's weights."""
    runs_encoder: ClassVar[bool] = False
    """Whether featurizing runs that transformer, and so can use a GPU."""
    effort: ClassVar[float] = 5
    """Roughly the microseconds that one CPU core takes to featurize one token."""

    @property
    def token_limit(self) -> int | None:
        """How many word pieces of a text it reads, if it has such a limit."""
        return None

    @property
    def share_of_train(self) -> float:
        """The share of the training texts that it is applied to. `train_sample` draws them."""
        return 1.0

    def seconds(self, tokens: float) -> float:
        """Estimate the time to featurize on one CPU core, with an encoder of MiniLM's size."""
        return 1e-6 * self.effort * tokens

    def cache_bytes(self, texts: int, tokens: float) -> float:
        """Estimate the size of the features of some texts, with an encoder of BERT-base's width."""
        return 8 * tokens

    def needs(self) -> list[Need]:
        """The encoders, word vectors and stop words that fitting reads."""
        return []

    def at(self, folder: Path) -> "Featurizer[Any]":
        """The featurizer of this specification that is stored in `folder`."""
        raise NotImplementedError


Pooling = Literal["mean", "cls", "max", "lasttoken", "weightedmean", "mean_sqrt_len_tokens"]
"""The ways in which sentence-transformers turns token states into one vector, by its names."""
Activation = Literal["Identity", "Tanh", "ReLU", "GELU", "Sigmoid"]


class DenseLayer(BaseModel):
    """A layer that an encoder applies after pooling, to a vector of length 1 if `unit_input`."""

    inputs: int
    outputs: int
    bias: bool
    activation: Activation
    unit_input: bool


class Metadata(BaseModel):
    """How a featurizer was fitted. The defaults describe one that was stored without metadata."""

    word_splitting: int = Field(
        1, ge=1, le=WORD_SPLITTING, description="The version of `data.text.words` that it uses."
    )
    prefix: str = Field("", description="What it puts before each text that the encoder reads.")
    encoders: dict[str, str | None] = Field(
        {}, description="The Hub commit of each encoder that it was fitted from, where known."
    )
    licence: str = Field("", description="The encoder's licence, if its model card names one.")
    pooling: Pooling = Field("mean", description="How the encoder pools a text's token states.")
    layers: list[DenseLayer] = Field([], description="The encoder's layers after that.")
    windows: Windows | None = Field(None, description="How it reads a text beyond its own limit.")


S = TypeVar("S", bound=Spec)


class Featurizer(ABC, Generic[S]):
    """Turns texts into arrays. It reads its folder only when it is first used.

    Args:
        spec: Its settings.
        folder: Where `fit` stores it, or where an earlier `fit` did.
    """

    def __init__(self, spec: S, folder: Path) -> None:
        self.spec = spec
        self.folder = folder

    @abstractmethod
    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        """Fill the folder, `sizes.json` included.

        Args:
            texts: The training texts.
            resources: Where the things in `spec.needs()` have been fetched to.
        """

    @abstractmethod
    def transform(self, texts: Sequence[str]) -> Ragged:
        """The features of each text, in order."""

    @property
    def sentence_width(self) -> int:
        """If it holds an encoder: the size of that encoder's vector for a text."""
        return self.metadata.layers[-1].outputs if self.metadata.layers else self.sizes["width"]

    def sentence_vectors(self, features: Ragged) -> np.ndarray:
        """If it runs an encoder: that encoder's vector for each text, scaled to length 1."""
        raise NotImplementedError

    @cached_property
    def metadata(self) -> Metadata:
        path = self.folder / "metadata.json"
        return Metadata(**read_json(path)) if path.exists() else Metadata()

    def save_metadata(self, metadata: Metadata) -> None:
        """Store `metadata`, and read texts accordingly from now on."""
        write_json(self.folder / "metadata.json", metadata.model_dump(exclude_defaults=True))
        self.metadata = metadata

    @property
    def encoder_revisions(self) -> dict[str, str | None]:
        """The Hub commit of each pretrained encoder that it was fitted from, by encoder name.

        The commit is None for a folder that has no record of it, such as the user's own.
        """
        names = [need.name for need in self.spec.needs() if need.kind == "encoder"]
        return {name: self.metadata.encoders.get(name) for name in names}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """What a model must know to be built, such as `width` and `vocabulary`."""
        return dict(read_json(self.folder / "sizes.json"))

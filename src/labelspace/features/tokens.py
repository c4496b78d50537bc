"""Featurizers over a pretrained encoder. They see the raw text: BERT must still read "not"."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from tokenizers import Tokenizer

from labelspace.data.ragged import Ragged
from labelspace.datasets.resources import Need, Resources
from labelspace.features import pretrained, transformer
from labelspace.features.base import Featurizer, Metadata, Spec, unit_length
from labelspace.files import write_json
from labelspace.training.devices import best_device


class PiecesSpec(Spec):
    """The settings of `Pieces`."""

    kind: ClassVar[str] = "pieces"
    pretrained: ClassVar[bool] = True
    stores_encoder: ClassVar[bool] = True
    encoder: str = Field(description="A folder, or a Hub repository as `NAME` or `NAME@REVISION`.")
    max_tokens: int = Field(description="How many word pieces of each text to keep.")
    use_prefix: bool = Field(
        True, description="Whether texts get the prefix that the network expects, such as E5's."
    )

    @property
    def token_limit(self) -> int:
        return self.max_tokens

    def needs(self) -> list[Need]:
        return [Need("encoder", self.encoder)]

    def at(self, folder: Path) -> "Pieces":
        return Pieces(self, folder)


class StatesSpec(PiecesSpec):
    """The settings of `States`."""

    kind: ClassVar[str] = "states"
    runs_encoder: ClassVar[bool] = True
    effort: ClassVar[float] = 200
    pooled: bool = Field(False, description="Whether to keep only the mean of a text's states.")

    def cache_bytes(self, texts: int, tokens: float) -> float:
        return 2 * 768 * (texts if self.pooled else tokens)

    def at(self, folder: Path) -> "States":
        return States(self, folder)


class Pieces(Featurizer[PiecesSpec]):
    """Turns a text into word-piece ids, for models that train the encoder or its input table."""

    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        source = resources.path(Need("encoder", self.spec.encoder))
        prefix = pretrained.text_prefix(source) if self.spec.use_prefix else ""
        if prefix:
            logging.getLogger("labelspace").info(
                "Texts for %s get the prefix %r.", self.spec.encoder, prefix
            )
        sizes = transformer.store(source, self.folder, self.spec.max_tokens, prefix)
        commits = {self.spec.encoder: pretrained.hub_commit(source)}
        licence = pretrained.licence(source)
        self.save_metadata(Metadata(prefix=prefix, encoders=commits, licence=licence))
        write_json(self.folder / "sizes.json", sizes)

    @property
    def pooled(self) -> bool:
        """Whether its output is one vector per text."""
        return False

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return transformer.load_tokenizer(self.folder)

    def transform(self, texts: Sequence[str]) -> Ragged:
        prefix = self.metadata.prefix
        encoded = self.tokenizer.encode_batch_fast([prefix + text for text in texts])
        return Ragged.of_ids([each.ids or [0] for each in encoded])

    def network(self) -> Any:
        """A new copy of the pretrained encoder."""
        return transformer.load_network(self.folder)

    def table(self) -> np.ndarray:
        """The encoder's input vector for each word piece, vocabulary x width."""
        return np.asarray(self.network().get_input_embeddings().weight.detach().numpy())

    def phrase_vectors(self, phrases: Sequence[str]) -> np.ndarray:
        """Each phrase as the mean of its pieces' input vectors, with no prefix: N x width."""
        return transformer.mean_piece_vectors(self.table(), self.tokenizer, phrases)

    @cached_property
    def _frozen(self) -> Any:
        return self.network().eval().to(best_device())

    def states(self, texts: Sequence[str], pooled: bool) -> Ragged:
        """Run the frozen encoder on texts or label phrases, after the prefix if it has one.

        Args:
            texts: The texts.
            pooled: Whether to average over each text's tokens.

        Returns:
            For each text, tokens x width in float16, or 1 x width if pooled.
        """
        pieces = Pieces.transform(self, texts)
        rows = [pieces[row] for row in range(len(pieces))]
        return Ragged.of(transformer.token_states(self._frozen, rows, pooled))


class States(Pieces):
    """Turns a text into the frozen encoder's token states, in float16."""

    spec: StatesSpec

    @property
    def pooled(self) -> bool:
        return self.spec.pooled

    def sentence_vectors(self, features: Ragged) -> np.ndarray:
        means = [features[row].mean(0, dtype=np.float32) for row in range(len(features))]
        return unit_length(np.stack(means))

    def transform(self, texts: Sequence[str]) -> Ragged:
        return self.states(texts, self.spec.pooled)

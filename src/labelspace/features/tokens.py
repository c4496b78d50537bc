"""Featurizers over a pretrained encoder. They see the raw text: BERT must still read "not"."""

import logging
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import BaseModel, Field
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import nn

from labelspace.data.ragged import Ragged
from labelspace.data.rows import chunks
from labelspace.datasets.resources import Need, Resources
from labelspace.errors import InputError
from labelspace.exported.cutting import leading_text
from labelspace.features import pretrained, transformer
from labelspace.features.base import Featurizer, Metadata, Spec, unit_length
from labelspace.features.sentence_modules import Dense, Pool, read_modules
from labelspace.features.unknown_characters import warn_of_unknown_characters
from labelspace.files import write_json

LAYERS = "layers.safetensors"
TEXTS_TOKENISED_AT_ONCE = 256
"""The tokenizer also keeps the tokens that it cuts off, so this bounds its memory."""
LONG_TEXTS_AT_ONCE = 128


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
    train_share: float = Field(1.0, description="The share of the training texts to read.")

    @classmethod
    def of(cls, settings: BaseModel, **others: Any) -> Self:
        """The specification that a method's settings of the same names give, with `others`."""
        return cls(**settings.model_dump(include=set(cls.model_fields)), **others)

    @property
    def token_limit(self) -> int:
        return self.max_tokens

    @property
    def share_of_train(self) -> float:
        return self.train_share

    def needs(self) -> list[Need]:
        return [Need("encoder", self.encoder)]

    def at(self, folder: Path) -> "Pieces":
        return Pieces(self, folder)


class StatesSpec(PiecesSpec):
    """The settings of `States`."""

    kind: ClassVar[str] = "states"
    runs_encoder: ClassVar[bool] = True
    effort: ClassVar[float] = 200
    pooled: bool = Field(False, description="Whether to keep only one pooled state per text.")
    windows: bool = Field(False, description="Whether a long text is read in several windows.")
    inner_layers: bool = Field(False, description="Whether the inner layers' states are added.")

    def cache_bytes(self, texts: int, tokens: float) -> float:
        return 2 * 768 * (texts if self.pooled else tokens)

    def at(self, folder: Path) -> "States":
        return States(self, folder)


class Pieces(Featurizer[PiecesSpec]):
    """Turns a text into word-piece ids, for models that train the encoder or its input table."""

    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        source = resources.path(Need("encoder", self.spec.encoder))
        pretrained.complete_download(source)
        prefix = pretrained.text_prefix(source) if self.spec.use_prefix else ""
        if prefix:
            logging.getLogger("labelspace").info(
                "Texts for %s get the prefix %r.", self.spec.encoder, prefix
            )
        modules = read_modules(source, prefix)
        if not self.spec.runs_encoder:  # An encoder that is trained further can learn any length.
            modules = modules._replace(declared=False)
        sizes, windows = transformer.store(
            source, self.folder, self.spec.max_tokens, prefix, modules, self.in_windows
        )
        widths = [sizes["width"], *(layer.outputs for layer in modules.layers)]
        if [layer.inputs for layer in modules.layers] != widths[:-1]:
            raise InputError(
                f"The Dense modules of {source} do not fit its width. Use the modules and the "
                "weights of one and the same model."
            )
        if modules.layers:
            save_file(dict(modules.weights), self.folder / LAYERS)
            (self.folder / LAYERS).chmod((self.folder / "config.json").stat().st_mode)
        metadata = Metadata(
            prefix=prefix,
            encoders={self.spec.encoder: pretrained.hub_commit(source)},
            licence=pretrained.licence(source),
            pooling=modules.pooling,
            layers=list(modules.layers),
            windows=windows,
        )
        self.save_metadata(metadata)
        write_json(self.folder / "sizes.json", sizes)
        warn_of_unknown_characters(self.tokenizer, texts, self.spec.encoder)

    @property
    def pooled(self) -> bool:
        """Whether its output is one vector per text."""
        return False

    @property
    def in_windows(self) -> bool:
        """Whether it is to read on beyond the encoder's limit."""
        return False

    @property
    def inner_layers(self) -> bool:
        """Whether its token states go through `with_inner_layers`."""
        return False

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return transformer.load_tokenizer(self.folder)

    def transform(self, texts: Sequence[str]) -> Ragged:
        tokenizer, prefix = self.tokenizer, self.metadata.prefix
        assert tokenizer.truncation
        limit = tokenizer.truncation["max_length"]

        def ids_of(text: str) -> list[int]:
            return list(tokenizer.encode(prefix + text).ids)

        rows = []
        for chunk in chunks(texts, TEXTS_TOKENISED_AT_ONCE):
            short = [prefix + leading_text(text, ids_of, limit) for text in chunk]
            rows += [each.ids or [0] for each in tokenizer.encode_batch_fast(short)]
        return Ragged.of_ids(rows)

    def network(self) -> Any:
        """A new copy of the pretrained encoder."""
        return transformer.load_network(self.folder)

    def pool_module(self) -> nn.Module:
        """The encoder's own pooling, from B x T x width unpadded states to B x 1 x width."""
        return Pool(self.metadata.pooling)

    def sentence_module(self) -> nn.Sequential:
        """That pooling and the encoder's layers after it, which give B x `sentence_width`."""
        layers = nn.Sequential(*map(Dense, self.metadata.layers))
        if len(layers):
            layers.load_state_dict(load_file(self.folder / LAYERS))
        return nn.Sequential(self.pool_module(), nn.Flatten(), layers).requires_grad_(False)

    def table(self) -> np.ndarray:
        """The encoder's input vector for each word piece, vocabulary x width."""
        return np.asarray(self.network().get_input_embeddings().weight.detach().numpy())

    def phrase_vectors(self, phrases: Sequence[str]) -> np.ndarray:
        """Each phrase as the mean of its pieces' input vectors, with no prefix: N x width."""
        return transformer.mean_piece_vectors(self.table(), self.tokenizer, phrases)

    @cached_property
    def _frozen(self) -> Any:
        return transformer.load_frozen(self.folder, self.inner_layers)

    def states(self, texts: Sequence[str], pooled: bool) -> Ragged:
        """Run the frozen encoder on texts or label phrases, after the prefix if it has one.

        Args:
            texts: The texts.
            pooled: Whether to pool each text's tokens in the encoder's own way.

        Returns:
            For each text, tokens x width in float16, or 1 x width if pooled.
        """
        pieces = Pieces.transform(self, texts)
        rows = [pieces[row] for row in range(len(pieces))]
        pool = self.pool_module() if pooled else None
        windows = self.metadata.windows
        if not windows:
            return Ragged.of(transformer.token_states(self._frozen, rows, pool))
        short = [row for row, ids in enumerate(rows) if len(ids) <= windows.size]
        of_short = transformer.token_states(self._frozen, [rows[row] for row in short], pool)
        states = dict(zip(short, of_short, strict=True))
        long = [row for row in range(len(rows)) if row not in states]
        for chunk in chunks(long, LONG_TEXTS_AT_ONCE):
            parts = [windows.split(rows[row]) for row in chunk]
            encoded = iter(transformer.token_states(self._frozen, list(chain(*parts)), None))
            for row, own in zip(chunk, parts, strict=True):
                joined = torch.from_numpy(windows.join([next(encoded) for _ in own]))
                states[row] = (pool(joined.float()[None])[0].half() if pool else joined).numpy()
        return Ragged.of([states[row] for row in range(len(rows))])


class States(Pieces):
    """Turns a text into the frozen encoder's token states, in float16."""

    spec: StatesSpec

    @property
    def pooled(self) -> bool:
        return self.spec.pooled

    @property
    def in_windows(self) -> bool:
        return self.spec.windows

    @property
    def inner_layers(self) -> bool:
        # Under any other pooling, they would change the sentence vector.
        return self.spec.inner_layers and not self.pooled and self.metadata.pooling == "mean"

    def sentence_vectors(self, features: Ragged) -> np.ndarray:
        texts = (features[row] for row in range(len(features)))
        if self.metadata.pooling == "mean" and not self.metadata.layers:
            return unit_length(np.stack([states.mean(0, dtype=np.float32) for states in texts]))
        module = self.sentence_module()
        pooled = torch.cat([module[0](torch.tensor(states).float()[None]) for states in texts])
        with torch.autocast("cpu", enabled=False):
            return unit_length(module[1:](pooled).numpy())

    def transform(self, texts: Sequence[str]) -> Ragged:
        return self.states(texts, self.spec.pooled)

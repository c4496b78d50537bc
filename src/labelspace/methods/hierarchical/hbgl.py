"""HBGL, hierarchy-guided BERT with global and local hierarchies."""

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from labelspace.features.masked_lm import MaskedPiecesSpec
from labelspace.methods.base.bert import BertMethod, BertSettings
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.task import Task
from labelspace.training.batches import Batch, Examples, Padded
from labelspace.training.stage import Schedule
from labelspace.training.trainer import Trainer

WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0


class HBGLSettings(BertSettings):
    epochs: PositiveInt = 38
    patience: PositiveInt = 38
    schedule: Schedule = "linear"
    warmup_steps: NonNegativeInt = 500
    label_steps: PositiveInt = Field(300, description="Steps that train the label vectors alone.")
    label_lr: PositiveFloat = Field(1e-3, description="The learning rate of those steps.")
    label_copies: PositiveInt = Field(32, description="Copies of the tree in each of those steps.")
    hidden_labels: tuple[float, float] = Field(
        (0.15, 0.15), description="The share of labels hidden in the first and the last such step."
    )
    hidden_levels: float = Field(
        0.5,
        ge=0,
        le=1,
        description="How often a text's labels on one level are hidden in training.",
    )


class HBGL(BertMethod[HBGLSettings]):
    """Learns label vectors from the whole tree, and then predicts a text's labels level by level.

    1. The frozen encoder reads all the labels as one sequence, in which each attends only to its
       parent and children. The label vectors Y are trained so that it can name the hidden ones.
    2. The encoder reads a text, then u_k, the sum of Y over the text's labels on level k, and a
       `[MASK]` query q_k for each level. q_k attends to the text and to u_1 ... u_(k-1), and scores
       every label and a stop symbol through the masked-language head. The loss is BCE.

    In prediction, u_k holds the labels that q_k scored above 0.5. A label's score is its highest
    before the first step that says stop.

    Jiang et al., "Exploiting Global and Local Hierarchies for Hierarchical Text Classification",
    2022. https://arxiv.org/abs/2205.02613
    """

    paper = "Jiang et al. 2022"

    parents: Tensor
    is_leaf: Tensor
    input_spec = MaskedPiecesSpec

    def __init__(self, settings: HBGLSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.head, self.mask_id = self.masked_lm()
        positions = torch.arange(self.name_ids.shape[1])
        is_word = (positions > 0) & (positions < self.name_lengths[:, None] - 1)
        name_vectors = self.table.weight.detach()[self.name_ids] * is_word[..., None]
        self.label_vectors = nn.Embedding.from_pretrained(name_vectors.sum(1), freeze=False)
        self.bias = nn.Parameter(torch.zeros(1 + task.labels))
        self.head.word_bias.requires_grad_(False)
        # This stands for BERT's second token type. DistilBERT has none, and starts from 0.
        types = getattr(self.network.embeddings, "token_type_embeddings", None)
        offset = torch.zeros(self.width) if types is None else types.weight[-1] - types.weight[0]
        self.label_type = nn.Parameter(offset.detach().clone())
        self.register_buffer("parents", task.parents, persistent=False)
        leaves = torch.from_numpy(np.isin(np.arange(task.labels), task.taxonomy.leaves))
        self.register_buffer("is_leaf", leaves, persistent=False)

    @classmethod
    def scoring_seconds(cls, settings: HBGLSettings, tokens: float, labels: int) -> float:
        passes = 5  # The encoder runs once per level and once to stop, in a tree as deep as RCV1's.
        return passes * super().scoring_seconds(settings, tokens, labels)

    @property
    def steps(self) -> int:
        """One per level, and one more to stop at."""
        return self.task.taxonomy.depth + 1

    def tree_mask(self) -> Tensor:
        """What each token of `[CLS] labels [SEP]` attends to. `[CLS]` is the root."""
        size = self.task.labels + 2
        allowed = torch.zeros(size, size, dtype=torch.bool, device=self.device)
        allowed[torch.arange(1, size - 1, device=self.device), self.parents + 1] = True
        allowed[-1, -1] = True
        return allowed | allowed.T

    def tree_loss(self, batch: Batch) -> Tensor:
        """The loss of naming hidden labels. A leaf may also be taken for a hidden sibling leaf."""
        settings, labels, table = self.settings, self.label_vectors.weight, self.table.weight
        share = np.interp(batch.step, [0, settings.label_steps], settings.hidden_labels)
        hidden = torch.rand(settings.label_copies, len(labels), device=self.device) < share
        ends = table[[int(self.name_ids[0, 0]), self.end_id]].expand(len(hidden), -1, -1)
        shown = torch.where(hidden[..., None], table[self.mask_id], labels)
        vectors = torch.cat([ends[:, :1], shown, ends[:, 1:]], 1)
        positions = F.pad(F.pad(self.depths, (1, 0)), (0, 1), value=self.steps)
        mask = self.tree_mask().expand(len(hidden), -1, -1)
        states = self.encode(vectors, mask, position_ids=positions[None])[:, 1:-1]

        copy, label = hidden.nonzero().T
        sibling_leaves = (self.parents[label, None] == self.parents) & self.is_leaf
        targets = sibling_leaves & self.is_leaf[label, None] & hidden[copy]
        targets[torch.arange(len(label), device=self.device), label] = True
        logits = (self.head(states[hidden]) @ labels.T).float()
        total = F.binary_cross_entropy_with_logits(logits, targets.float(), reduction="sum")
        return total / max(logits.numel(), 1)

    def symbols(self) -> Tensor:
        """The vectors of the stop symbol and of the L labels."""
        return torch.cat([self.table.weight[self.end_id, None], self.label_vectors.weight])

    def step_logits(self, texts: Padded, given: Tensor) -> Tensor:
        """Score the symbols at each step: B x S x (1 + L).

        Args:
            texts: B truncated texts.
            given: B x S x width, the vectors u of the S steps.
        """
        rows, steps, width = *given.shape[:2], texts.values.shape[1]
        queries = self.table.weight[self.mask_id].expand_as(given)
        appended = torch.cat([given, queries], 1) + self.label_type
        vectors = torch.cat([self.table(texts.values), appended], 1)

        step = torch.arange(steps, device=self.device)
        in_text = torch.arange(width, device=self.device).expand(rows, -1)
        positions = torch.cat([in_text, texts.lengths[:, None] + step.repeat(2)], 1)
        earlier, same = step[:, None] > step, step[:, None] == step
        of_given = torch.cat([earlier | same, torch.zeros_like(same)], 1)
        among_steps = torch.cat([of_given, torch.cat([earlier, same], 1)])
        mask = F.pad(among_steps, (width, 0, width, 0)) | F.pad(texts.mask, (0, 2 * steps))[:, None]

        states = self.encode(vectors, mask, position_ids=positions)[:, -steps:]
        return (self.head(states) @ self.symbols().T).float() + self.bias

    def step_targets(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """From B x L labels, each step's symbols (B x S x (1 + L)) and the real steps (B x S)."""
        levels = torch.arange(1, self.steps + 1, device=self.device)
        labels = targets[:, None] * (levels[:, None] == self.depths)
        stop_level = (targets * self.depths).amax(1, keepdim=True) + 1
        return torch.cat([(levels == stop_level)[..., None], labels], 2), levels <= stop_level

    def loss(self, batch: Batch) -> Tensor:
        targets, is_real = self.step_targets(batch.targets)
        hidden = torch.rand(is_real.shape, device=self.device) < self.settings.hidden_levels
        given = (targets @ self.symbols()).detach()
        given = torch.where(hidden[..., None], self.table.weight[self.mask_id], given)
        logits = self.step_logits(self.truncated(batch["pieces"], self.steps), given)
        return F.binary_cross_entropy_with_logits(logits[is_real], targets[is_real])

    def probabilities(self, batch: Batch) -> Tensor:
        texts, symbols = self.truncated(batch["pieces"], self.steps), self.symbols()
        given = symbols.new_zeros(len(texts.values), self.steps, self.width)
        scores = symbols.new_zeros(len(given), self.task.labels)
        goes_on = torch.ones(len(given), 1, dtype=torch.bool, device=self.device)
        for step in range(self.steps):
            logits = self.step_logits(texts, given[:, : step + 1])[:, step]
            goes_on &= logits[:, :1] <= 0
            scores = torch.maximum(scores, logits[:, 1:].sigmoid() * goes_on)
            given[:, step] = (logits > 0).to(symbols.dtype) @ symbols
            if not goes_on.any():
                break
        return scores

    def optimizers(self) -> list[Optimizer]:
        trained = [p for p in self.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in trained if p.dim() > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in trained if p.dim() <= 1]},
        ]
        return [self.adam(groups, decoupled_weight_decay=True)]

    @classmethod
    def traits(cls, settings: HBGLSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        settings = self.settings
        others = [p for p in self.parameters() if p.requires_grad]
        self.requires_grad_(False).label_vectors.requires_grad_(True)
        of_labels = self.stage(
            train,
            valid,
            name="labels",
            batches=lambda rng: [np.arange(1)] * settings.label_steps,  # No text is read.
            loss=self.tree_loss,
            optimizers=[self.adam(self.label_vectors.parameters(), lr=settings.label_lr)],
            validate=None,
            epochs=1,
            schedule="constant",
            warmup_steps=0,
        )
        trainer.run(of_labels)
        for parameter in others:
            parameter.requires_grad_(True)
        trainer.run(self.stage(train, valid, clip=MAX_GRADIENT_NORM))

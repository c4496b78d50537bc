"""SGM, a sequence generation model for multi-label classification."""

from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.interface import Traits
from labelspace.methods.base.neural import training_seconds
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import WordMethod, WordSettings
from labelspace.nn.dropout import Dropout
from labelspace.nn.pooling import masked_softmax
from labelspace.nn.recurrent import BiLSTM, final_states
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Loss, Schedule
from labelspace.training.trainer import Trainer


class State(NamedTuple):
    """The decoder between steps, with one row a hypothesis. Action L is both BOS and EOS."""

    hidden: Tensor
    cell: Tensor
    emitted: Tensor
    policy: Tensor

    def take(self, rows: Tensor) -> "State":
        return State(*(each.index_select(0, rows) for each in self))


class SGMSettings(WordSettings):
    schedule: Schedule = "plateau"
    hidden: PositiveInt = Field(
        256,
        description="The size of the encoder's state in each direction. The decoder's is twice "
        "that.",
    )
    layers: PositiveInt = Field(2, description="LSTM layers in the encoder, and in the decoder.")
    beam: PositiveInt = Field(
        5, description="The beam width at prediction. Validation decodes greedily."
    )
    global_embedding: bool = Field(
        False,
        description="Whether the decoder's input mixes the previous label's embedding with its "
        "expectation under the previous step's probabilities.",
    )


class SGM(WordMethod[SGMSettings]):
    """Generates a text's labels as a sequence, the most frequent label first.

    A bidirectional LSTM encodes the text, and an LSTM decoder with attention emits one label per
    step, never the same one twice. Prediction uses beam search. The loss is the mean over steps of

        -log p(next label | text, earlier labels)

    Yang et al., "SGM: Sequence Generation Model for Multi-label Classification", 2018.
    https://arxiv.org/abs/1806.04822
    """

    paper = "Yang et al. 2018"
    effort = 80
    by_frequency: Tensor

    @classmethod
    def scoring_seconds(cls, settings: SGMSettings, tokens: float, labels: int) -> float:
        return settings.beam * super().scoring_seconds(settings, tokens, labels)

    @classmethod
    def seconds(cls, settings: SGMSettings, tokens: float, labels: int) -> float:
        output_layer_at_each_step = 0.02 * labels
        return training_seconds(settings, tokens, cls.effort + output_layer_at_each_step)

    def __init__(self, settings: SGMSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.end, size, wide = task.labels, settings.hidden, 2 * settings.hidden
        self.words = self.embedding(settings.dropout)
        deeper = [wide] * (settings.layers - 1)
        self.encoder = nn.ModuleList(BiLSTM(width, size) for width in [self.words.width, *deeper])
        self.decoder = nn.ModuleList(nn.LSTMCell(width, wide) for width in [size, *deeper])
        self.label_vectors = nn.Embedding(task.labels + 1, size)
        self.gate = nn.Linear(2 * size, size) if settings.global_embedding else None
        self.query = nn.Linear(wide, wide)
        self.joined = nn.Linear(2 * wide, wide)
        self.output = nn.Linear(wide, task.labels + 1)
        self.dropout = Dropout(settings.dropout)
        order = np.argsort(-np.array(task.counts), kind="stable")  # Ties keep parents first.
        self.register_buffer("by_frequency", torch.from_numpy(order), persistent=False)

    def encode(self, batch: Batch) -> tuple[Tensor, State]:
        """The encoder's B x T x 2H states, and the decoder's first state."""
        ids, lengths = batch["words"]
        x, finals = self.words(ids), []
        for depth, layer in enumerate(self.encoder):
            x = layer(self.dropout(x) if depth else x, lengths)
            finals.append(final_states(x, lengths).float())
        hidden = torch.stack(finals, 1)
        start = F.one_hot(torch.full_like(lengths, self.end), self.end + 1)
        return x, State(
            hidden, torch.zeros_like(hidden), torch.zeros_like(start).bool(), start.float().log()
        )

    def step(self, memory: Tensor, mask: Tensor, state: State, last: Tensor) -> State:
        """Feed in `last`. The new state's `policy` is the log-probability of each next action."""
        x = self.label_vectors(last)
        if self.gate is not None:
            expected = (state.policy.exp() @ self.label_vectors.weight).float()
            x = torch.lerp(x, expected, self.gate(torch.cat([x, expected], 1)).float().sigmoid())
        layers = []
        for depth, cell in enumerate(self.decoder):
            layers.append(cell(x, (state.hidden[:, depth], state.cell[:, depth])))
            x = layers[-1][0]
        queries = self.query(x).view(len(memory), -1, x.shape[1])
        context = (masked_softmax(queries @ memory.mT, mask[:, None]) @ memory).flatten(0, 1)
        logits = self.output(self.dropout(self.joined(torch.cat([context, x], 1)).tanh())).float()
        emitted = state.emitted | (
            F.one_hot(last, self.end + 1).bool() & (last != self.end)[:, None]
        )
        hidden, cells = (torch.stack(each, 1).float() for each in zip(*layers, strict=True))
        return State(hidden, cells, emitted, logits.masked_fill(emitted, -1e9).log_softmax(-1))

    def sequences(self, targets: Tensor) -> Tensor:
        """Each text's labels by falling training frequency, followed by at least one EOS."""
        gold, places = targets[:, self.by_frequency].sort(dim=1, descending=True, stable=True)
        labels = self.by_frequency[places].masked_fill(gold == 0, self.end)
        return F.pad(labels[:, : int(targets.sum(1).max())], (0, 1), value=self.end)

    def loss(self, batch: Batch) -> Loss:
        memory, state = self.encode(batch)
        sequences, sizes = self.sequences(batch.targets), batch.targets.sum(1)
        last, total = torch.full_like(sequences[:, 0], self.end), sizes.new_zeros(())
        for place, action in enumerate(sequences.T):
            state, last = self.step(memory, batch["words"].mask, state, last), action
            losses = F.nll_loss(state.policy, action, reduction="none")
            total = total + (losses * (place <= sizes)).sum()
        return total / (sizes + 1).sum()

    def search(self, batch: Batch, beam: int) -> Tensor:
        """Above 0.5 for the labels of the best sequence, ranked by probability on either side."""
        memory, state = self.encode(batch)
        texts, actions = torch.arange(len(memory), device=self.device), self.end + 1
        state = state.take(texts.repeat_interleave(beam))
        totals = F.pad(torch.zeros(len(texts), 1, device=self.device), (0, beam - 1), value=-1e12)
        last = torch.full((len(texts) * beam,), self.end, device=self.device)
        ended, highest = torch.zeros_like(last).bool(), torch.zeros_like(state.policy)
        only_end = state.policy.clamp(min=-1e12)
        for _ in range(self.task.most_labels + 1):
            state = self.step(memory, batch["words"].mask, state, last)
            policy = torch.where(ended[:, None], only_end, state.policy)
            totals, best = (totals.view(-1, 1) + policy).view(len(texts), -1).topk(beam)
            rows = (best // actions + beam * texts[:, None]).flatten()
            last = best.flatten() % actions
            state, highest = state.take(rows), highest.maximum(policy.exp())[rows]
            ended = last == self.end
        chosen = state.emitted | F.one_hot(last, actions).bool()
        return (chosen + 0.998 * highest + 0.001)[::beam, :-1] / 2

    def probabilities(self, batch: Batch) -> Tensor:
        return self.search(batch, self.settings.beam)

    @classmethod
    def traits(cls, settings: SGMSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        def validate_greedily() -> dict[str, float]:
            scores = self.apply_to(valid, lambda batch: self.search(batch, 1))
            return self.decision.validation_scores(scores, valid.labels)

        trainer.run(self.stage(train, valid, validate=validate_greedily, clip=10.0))

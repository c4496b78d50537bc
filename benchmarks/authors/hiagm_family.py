"""What HiAGM's code shares with HCL-MTC's and HiTIN's, which were derived from it."""

import json
from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional as F

from benchmarks import corpora
from benchmarks.authors.parity import Row, Weights, renamed
from benchmarks.authors.problems import Ours, Problem
from benchmarks.authors.timing import TURNS, in_turns, step, step_cells
from benchmarks.workload import WORD_TABLE_SHAPE
from labelspace.datasets.parsers import trec
from labelspace.training.batches import Examples, cut
from labelspace.training.trainer import Trainer

SMALL = {"hidden": 5, "filters": 4, "logit_dropout": 0, "recursive": 0.01}
"""The settings for comparing weights. The regulariser is strong enough to show in the gradients."""
EQUAL_LENGTHS = Problem.small([9])
"""They pool over padding and we do not, so weights are compared on texts that need none."""
TREC = corpora.RESOURCES.root / "trec" / "qc.zip"
TREC_SETTINGS = {"lr": 0.003, "epochs": 24, "max_words": 40, "min_count": 2, "filters": 50}
GRAPH = "structure_encoder.model.model.0."


class Config(SimpleNamespace):
    """Nested settings, which their code reads both as attributes and as keys."""

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


def _write_tree(ours: Ours) -> None:
    names = [*(f"n{node}" for node in range(len(ours.tree))), "Root"]
    shares: dict[str, dict[str, float]] = {}
    for node in np.argsort(ours.tree.depths, kind="stable"):
        share = float(ours.model.task.sibling_prior[node])
        shares.setdefault(names[ours.tree.parents[node]], {})[names[node]] = share
    (ours.folder / "data").mkdir()
    (ours.folder / "data" / "rcv1_prob.json").write_text(json.dumps(shares))
    lines = ["\t".join([parent, *children]) + "\n" for parent, children in shares.items()]
    (ours.folder / "data" / "tree").write_text("".join(lines))


def _config(ours: Ours, graph: str, width: int) -> Config:
    """Their configuration with our sizes and rates, whose defaults are those of HiAGM's files."""
    own = ours.settings
    size = getattr(own, "node_size", own.text_size)
    table = {"type": "random", "pretrained_file": "", "init_type": "kaiming_uniform"}
    gru = {"bidirectional": True, "num_layers": 1, "hidden_dimension": own.hidden}
    projection = {"text_dimension": own.text_size, "node_dimension": size, "dropout": own.dropout}
    config = {
        "data": {
            "data_dir": str(ours.folder / "data"),
            "prob_json": "rcv1_prob.json",
            "hierarchy": "tree",
        },
        "embedding": {
            "token": table | {"dimension": width, "dropout": own.dropout},
            "label": table | {"dimension": size, "dropout": own.dropout},
        },
        "text_encoder": {
            "type": "vanilla",
            "RNN": gru | {"dropout": own.gru_dropout},
            "CNN": {"kernel_size": own.regions, "num_kernel": own.filters},
            "topK_max_pooling": 1,
        },
        "structure_encoder": {"type": graph, "node": {"dimension": size, "dropout": 0.05}},
        "model": {
            "linear_transformation": projection,
            "classifier": {"dropout": own.logit_dropout},
        },
        "train": {
            "device_setting": {"device": "cpu"},
            "loss": {"recursive_regularization": {"flag": True}},
        },
        # Only HiTIN reads these.
        "hidden_dim": size,
        "final_dropout": own.dropout,
        "tree_depth": 2,
        "num_mlp_layers": 2,
        "tree_pooling_type": "sum",
    }
    return json.loads(json.dumps(config), object_hook=lambda fields: Config(**fields))


class Theirs:
    """Their model of this `kind`, with the sizes and first word vectors of ours."""

    graph = "GCN"

    def __init__(self, ours: Ours, kind: str = "HiAGM-TP") -> None:
        _write_tree(ours)
        table, self.ours = ours.model.words.table.weight, ours
        self.labels = {f"n{node}": node for node in range(len(ours.tree))}
        maps = {"token": range(len(table)), "label": self.labels}
        vocabulary, config = (
            Config(v2i=maps, padding_index=0),
            _config(ours, self.graph, table.shape[1]),
        )
        self.model = import_module("models.model").HiAGM(config, vocabulary, kind)
        self.model.token_embedding.embedding.weight.data.copy_(table)
        for name, weight in self.model.named_parameters():
            if name.endswith("out_bias_gate"):  # They leave it as uninitialised memory.
                weight.data.zero_()
        self.criterion = self.make_criterion()
        adam = torch.optim.Adam(self.model.optimize_params_dict(), ours.settings.lr)
        parts = {"model": self.model, "criterion": self.criterion, "optimizer": adam}
        self.trainer = self.make_trainer(parts | {"vocab": vocabulary, "config": config})

    def make_criterion(self) -> Any:
        loss = import_module("train_modules.criterions").ClassificationLoss
        return loss(self.ours.folder / "data" / "tree", self.labels, self.ours.settings.recursive)

    def make_trainer(self, parts: dict[str, Any]) -> Any:
        return import_module("train_modules.trainer").Trainer(**parts)

    def batch(self, examples: Examples, rows: np.ndarray) -> dict[str, Any]:
        """A batch as their loader makes it, with every text padded to the limit."""
        own = examples.batch(rows, torch.device("cpu"))
        ids, lengths = own["words"]
        padded = F.pad(ids, (0, self.ours.settings.max_words - ids.shape[1]))
        return {"token": padded, "token_len": lengths, "label": own.targets, "label_list": []}

    def whole_batch(self) -> dict[str, Any]:
        return self.batch(self.ours.examples, np.arange(len(self.ours.examples)))

    def probabilities(self, batch: dict[str, Any]) -> Tensor:
        return self.model(batch).sigmoid()

    @torch.no_grad()
    def predict(self, examples: Examples) -> np.ndarray:
        self.model.eval()
        batches = (self.batch(examples, rows) for rows in cut(np.arange(len(examples)), 64))
        return torch.cat([self.probabilities(batch) for batch in batches]).numpy()


def encoder_weights(weights: Weights) -> dict[str, Tensor]:
    prefixes = {
        "token_embedding.embedding.": "words.table.",
        "text_encoder.rnn.gru.": "rcnn.gru.gru.",
        "text_encoder.convs.": "rcnn.convolutions.layers.",
        "hiagm.linear.": "classifier.",
        "hiagm.transformation.": "spread.",
        "hiagm.label_embedding.embedding.weight": "label_table",
    }
    return renamed(weights, prefixes)


def graph_weights(weights: Weights, ours: Ours) -> dict[str, Tensor]:
    """The weights of a model with a graph layer. We keep one weight per edge, and they L x L."""
    graph, edges = renamed(weights, {GRAPH: ""}), ours.model.edges
    gates = [graph[name] for name in ("gate_weight", "out_gate_weight", "loop_gate")]
    converted = encoder_weights(weights) | {
        "graph.gates": torch.cat(gates, 1),
        "graph.gate_bias": torch.cat([graph["bias_gate"], graph["out_bias_gate"]], 1),
        "graph.bias": torch.stack([graph["edge_bias"], graph["out_edge_bias"]]),
    }
    if ours.model.graph.up is not None:
        converted["graph.up"] = graph["adj_matrix"][edges.parent, edges.child]
        converted["graph.down"] = graph["out_adj_matrix"][edges.child, edges.parent]
    return converted


def speed(method: str, settings: dict[str, Any], build: Callable[[Ours], Theirs]) -> Row:
    """Time training and predicting at the papers' sizes, on the same texts.

    Each side batches them in its own way: we by length, and they at random.
    """
    problem, rng = Problem.web_of_science(), np.random.default_rng(0)
    ours = Ours(method, {"stopwords": "sklearn", "lr": 1e-4} | settings, problem, WORD_TABLE_SHAPE)
    theirs, model, examples = build(ours), ours.model, ours.examples
    epoch = sorted(model.batches(examples, rng), key=lambda rows: examples.lengths[rows].max())
    stride = len(epoch) // TURNS
    our_rows = epoch[stride // 2 :: stride]
    rows = rng.permutation(np.concatenate(our_rows))
    their_batches = [theirs.batch(examples, each) for each in cut(rows, ours.settings.batch_size)]
    optimizers, trainer = model.train().optimizers(), Trainer(0, model.device)

    def our_step(turn: int) -> None:
        with trainer.autocast():
            loss = model.loss(examples.batch(our_rows[turn], model.device))
        step(loss, optimizers)

    steps = in_turns(our_step, lambda turn: theirs.trainer.train([their_batches[turn]], 0))
    texts = examples.take(rows)
    seconds = in_turns(lambda _: model.eval().predict(texts), lambda _: theirs.predict(texts), 2)
    timed_on = f"{problem.name} with {len(ours.tree)} labels, at the paper's sizes"
    return step_cells(steps, timed_on) | {"predict_ratio": seconds[1] / seconds[0]}


def train_both(
    method: str, settings: dict[str, Any], build: Callable[[Ours], Theirs], seeds: int
) -> Row:
    """Each side's mean test macro-F1 on `trec`, after the same epochs from random word vectors."""
    if not seeds or not TREC.exists():
        return {}
    rows, scores = list(trec.parse([TREC]).rows), []
    train, test = (Problem.of("trec", rows, each) for each in ("train", "test"))
    for seed in range(seeds):
        torch.manual_seed(seed)
        ours = Ours(method, TREC_SETTINGS | settings, train, (0, 100))
        theirs, examples, held_out = build(ours), ours.examples, ours.featurize(test)
        stage = ours.model.stage(examples, examples, validate=None)
        Trainer(seed, ours.model.device).run(stage)
        rng = np.random.default_rng(seed)
        for epoch in range(ours.settings.epochs):
            batches = cut(rng.permutation(len(examples)), ours.settings.batch_size)
            theirs.trainer.train([theirs.batch(examples, each) for each in batches], epoch)
        true = held_out.labels.toarray()
        answers = (side.predict(held_out) > 0.5 for side in (ours.model, theirs))
        scores.append([100 * f1_score(true, a, average="macro", zero_division=0) for a in answers])
    our_f1, their_f1 = np.mean(scores, 0)
    by_seed = " ".join(f"{ours:.1f}/{theirs:.1f}" for ours, theirs in scores)
    return {"our_macro_f1": our_f1, "their_macro_f1": their_f1, "macro_f1_by_seed": by_seed}

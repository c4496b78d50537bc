"""The PyTorch release of HR-DGCNN. Both sides read our grids of words.

Its training script needs files that were not released, so its network is trained here as that
script trains it: with Adam's defaults, binary cross-entropy and no dropout.
"""

from importlib import import_module
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks import corpora
from benchmarks.authors.checkout import Patch, Repository
from benchmarks.authors.parity import Row, Side, compare, renamed
from benchmarks.authors.problems import Ours, Problem
from benchmarks.authors.timing import step
from labelspace.datasets.parsers import pubmed
from labelspace.evaluation.counts import Counts
from labelspace.training.batches import Batch, cut
from labelspace.training.trainer import Trainer

REPOSITORY = Repository(
    "HKUST-KnowComp/DeepGraphCNNforTexts",
    "bf0bb5441ecea58c5556a9969064bec074325c7a",
    patches=(
        Patch("Pytorch_GraphCNNs/train.py", 'os.environ["CUDA_VISIBLE_DEVICES"]="1"', ""),
        Patch("Pytorch_GraphCNNs/train.py", "x.view(x.size(0), -1)", "x.flatten(1)"),
        Patch("Pytorch_GraphCNNs/train.py", "classes = F.sigmoid(classes)", ""),
    ),
)
LAYERS = {"conv1.": "network.0.", "conv2.": "network.3.", "conv3.": "network.6."}
LAYERS |= {"fc1.": "network.10.", "fc2.": "network.13.", "fc3.": "classifier."}
HALLMARKS = [
    corpora.RESOURCES.root / "hallmarks-of-cancer" / name
    for name in ("corpus.zip", "train.txt", "devel.txt", "test.txt")
]
TRAINING: dict[str, Any] = {"centres": 64, "slots": 6, "dropout": 0.3, "epochs": 40, "patience": 40}
TRAINING |= {"stopwords": "sklearn", "min_count": 2, "vectors": "encoder"}


class Theirs(nn.Module):
    """Their network, with our numbers of inputs and labels in the place of their fixed ones."""

    def __init__(self, ours: Ours) -> None:
        super().__init__()
        self.net: Any = import_module("Pytorch_GraphCNNs.train").Net()
        self.net.conv1 = nn.Conv2d(ours.model.words.width, 64, 3)
        self.net.fc1 = nn.Linear(ours.model.network[10].in_features, 1024)
        self.net.fc3 = nn.Linear(512, len(ours.tree))
        self.table, self.centres = ours.model.words.table.weight.detach(), ours.settings.centres

    def forward(self, batch: Batch) -> Tensor:
        grid = batch["graph"].values
        grid = F.pad(grid, (0, 0, 0, self.centres - grid.shape[1]))
        return self.net(self.table[grid].permute(0, 3, 1, 2))

    def loss(self, batch: Batch) -> Tensor:
        return F.binary_cross_entropy(self(batch).float().sigmoid(), batch.targets)


def _train_both() -> Row:
    """Each side's test F1 on `hallmarks-of-cancer`, after the same epochs, with one seed."""
    rows = list(pubmed.parse_hallmarks(HALLMARKS).rows)
    train, test = (Problem.of("hallmarks-of-cancer", rows, each) for each in ("train", "test"))
    ours = Ours("hr-dgcnn", TRAINING, train)
    theirs, examples, device = Theirs(ours), ours.examples, ours.model.device
    trainer, rng = Trainer(0, device), np.random.default_rng(0)
    trainer.run(ours.model.stage(examples, examples, validate=None))
    optimizer = torch.optim.Adam(theirs.parameters())
    for _ in range(ours.settings.epochs):
        for batch_rows in cut(rng.permutation(len(examples)), ours.settings.batch_size):
            with trainer.autocast():
                loss = theirs.loss(examples.batch(batch_rows, device))
            step(loss, [optimizer])
    held_out = ours.featurize(test)
    row: Row = {}
    for side, network in (("our", ours.model), ("their", theirs)):
        answers = sparse.csr_array(ours.model.apply_to(held_out, network) > 0)
        scores = Counts.of(held_out.labels, answers).headline()
        row |= {f"{side}_{name}": 100 * score for name, score in scores.items()}
    return row


def measure(method: str, timed: bool, seeds: int) -> Row:
    ours = Ours("hr-dgcnn", {"recursive": 0}, Problem.small([90, 40, 120]))
    model, batch, theirs = ours.model, ours.batch(), Theirs(ours)
    row = compare(
        Side(model, lambda: model(batch), lambda: model.loss(batch)),
        Side(theirs.net, lambda: theirs(batch), lambda: theirs.loss(batch)),
        lambda weights: renamed(weights, LAYERS),
    )
    return row | (_train_both() if seeds and HALLMARKS[0].exists() else {})

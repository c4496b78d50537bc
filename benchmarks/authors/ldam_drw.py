"""LDAM-DRW's head and loss, for `ldam-drw`. Both sides use our encoder."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import torch

from benchmarks.authors import bert
from benchmarks.authors.checkout import Patch, Repository
from benchmarks.authors.parity import Row, Side, compare
from benchmarks.authors.problems import Ours

REPOSITORY = Repository(
    "kaidic/LDAM-DRW",
    "2536330f2afdaa65618323cb5a5850efccce762a",
    patches=(Patch("losses.py", "torch.cuda.", "torch."),),  # For a CPU.
)


def measure(method: str, timed: bool, seeds: int) -> Row:
    with bert.small_bert() as encoder:
        ours = Ours("ldam-drw", {"encoder": encoder}, bert.CLASSES)
    model, batch = ours.model, replace(ours.batch(), epoch=ours.settings.epochs - 1)
    theirs, counts = type(model).build(ours.settings, model.task), np.array(model.task.counts)
    head = import_module("models.resnet_cifar").NormedLinear
    theirs.head = head(ours.settings.dimensions, len(counts))
    # Their training script computes the class weights inline, so these are from the paper.
    class_weights = torch.tensor(1 / (1 - ours.settings.beta**counts)).float()
    criterion = import_module("losses").LDAMLoss(counts, weight=class_weights)
    return compare(
        Side(model, lambda: model(batch), lambda: model.loss(batch)),
        Side(theirs, lambda: theirs(batch), lambda: criterion(theirs(batch), batch.classes)),
        lambda weights: {**weights, "head.weight": weights["head.weight"].T},
    )

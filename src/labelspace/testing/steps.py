"""A few training steps of any method on made-up texts, to try a machine and to time it."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from labelspace.data.corpus import Corpus
from labelspace.data.taxonomy import LabelPath, Taxonomy
from labelspace.methods import registry
from labelspace.methods.base.interface import BaseSettings
from labelspace.methods.base.neural import NeuralMethod
from labelspace.methods.base.task import label_statistics
from labelspace.model import fitting
from labelspace.model.inputs import FeatureStore
from labelspace.model.predictor import build_model
from labelspace.model.storage import TemporaryFolder
from labelspace.testing import toy
from labelspace.training.batches import Batch
from labelspace.training.devices import best_device
from labelspace.training.stage import Loss, Stage
from labelspace.training.trainer import Trainer

STEPS = 3
"""The first warms the device up, the second is timed, and the third ends that measurement."""
MIN_TEXTS = 8
CHILDREN = 5


class Step(NamedTuple):
    """One training step on a full batch. Both times are 0 for a method that takes no steps.

    Attributes:
        seconds: Its time on this machine.
        expected_seconds: What the method's cost estimate assumes for it, on one CPU core.
    """

    seconds: float = 0.0
    expected_seconds: float = 0.0


@dataclass
class _BriefTrainer(Trainer):
    """Cuts each stage down to `STEPS` steps, and records its batch's size and its step's time."""

    timed: list[tuple[int, float]] = field(default_factory=list)

    def run(self, stage: Stage) -> None:
        rows, starts = max(stage.batches(self.reseed(stage.name)), key=len), []

        def loss(batch: Batch) -> Loss:
            if self.device.type == "cuda":
                torch.cuda.synchronize()
            starts.append(time.perf_counter())
            return stage.loss(batch)

        brief = replace(stage, batches=lambda _: [rows] * STEPS, loss=loss, epochs=1, first_kept=0)
        super().run(brief)
        self.timed.append((len(rows), starts[-1] - starts[-2]))


def _corpus(name: str, texts: int, words: int, labels: int) -> Corpus:
    """Texts for two of the labels only, so that a method with a network per label stays quick."""
    kind = toy.kind_for(name)
    paths: list[LabelPath] = [(f"label {number}",) for number in range(max(labels, 2))]
    if kind in ("tree", "multipath"):
        parents = max(labels // (CHILDREN + 1), 2)
        leaves = range(max(labels - parents, 2))
        paths = [(f"group {leaf % parents}", f"label {leaf}") for leaf in leaves]
    vocabulary = [*toy.FILLER, *(word for each in toy.TOPICS.values() for word in each)]
    drawn = np.random.default_rng(0).choice(vocabulary, (texts, words))
    own_paths = [[paths[row % 2]] for row in range(texts)]
    taxonomy = Taxonomy.of(set(paths), kind.startswith("multi"))
    return Corpus.of(list(map(" ".join, drawn)), own_paths, taxonomy)


def take_step(
    name: str, settings: BaseSettings, encoder: Path, words: int = 20, labels: int = 4
) -> Step:
    """Build a method on the best device, take a few steps in each of its stages, and score.

    Args:
        name: The method's name. An ensemble does nothing, as its members do all the work.
        settings: Its settings. Nothing that they name is downloaded or read.
        encoder: A folder that takes the place of their encoder and word vectors.
        words: The length of each made-up text.
        labels: The number of nodes in the made-up taxonomy.
    """
    method = registry.method(name)
    if method.traits(settings).members:
        return Step()
    local = {"encoder": str(encoder), "vectors": "encoder", "stopwords": "none", "other": None}
    settings = settings.model_copy(update={k: v for k, v in local.items() if method.takes(k)})
    train = _corpus(name, max(dict(settings).get("batch_size", 0), MIN_TEXTS), words, labels)

    scratch = TemporaryFolder()
    store = FeatureStore(scratch.path)
    folder = store.new_folder()
    train.taxonomy.save(folder / "taxonomy.json")
    examples = fitting.featurize(name, settings, train, train.take(np.arange(4)), folder, store)
    trainer = _BriefTrainer(0, best_device(), settings.mixed_precision(), verbose=False)
    trainer.reseed("build")
    statistics = label_statistics(train.labels, train.taxonomy)
    model = build_model(name, settings, folder, statistics, False)
    model.fit(*examples, trainer)
    model.finish_training()
    model.predict(examples[1])

    if not trainer.timed or not isinstance(model, NeuralMethod):
        return Step()
    texts, seconds = max(trainer.timed)
    return Step(seconds, model.step_seconds(settings, texts * words, len(train.taxonomy)))

"""The cases of the speed benchmark: how labelspace does each, and which baseline it meets."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks import baselines
from benchmarks.workload import Timer, Workload, seconds
from labelspace.model.predictor import Predictor
from labelspace.training.batches import Examples
from labelspace.training.trainer import Trainer


def _epoch(
    workload: Workload, examples: Examples, mixed_precision: bool = True
) -> Callable[[], None]:
    model, trainer = workload.model, Trainer(0, workload.device, mixed_precision)
    fixed = {"validate": None, "epochs": 1, "schedule": "constant"}
    stage = model.stage(examples, examples, **fixed)
    return lambda: trainer.run(stage)


def training(workload: Workload, mixed_precision: bool = True) -> Timer:
    """One epoch of the shared trainer."""
    epoch = _epoch(workload, workload.examples(), mixed_precision)
    return lambda: seconds(epoch)


def prediction(workload: Workload) -> Timer:
    """From raw texts to labels."""
    predictor = Predictor(workload.method, workload.model, workload.model.decision)
    return lambda: seconds(lambda: predictor.scores(workload.texts) > 0.5)


def encoding_and_training(workload: Workload) -> Timer:
    """Encode the texts once, and train for several epochs."""
    epoch = _epoch(workload, workload.examples())
    return lambda: seconds(workload.examples) + baselines.ELSCL_EPOCHS * seconds(epoch)


class Case(NamedTuple):
    """`timed` texts of `data` are run, and the seconds are scaled up to `whole` texts."""

    method: str
    data: str
    timed: int
    whole: int
    ours: Callable[[Workload], Timer]
    theirs: Callable[[Workload], Timer]
    baseline: str


PYTORCH = "eager PyTorch with batches of like length and fused Adam"
CASES = {
    "hcl-mtc-train": Case(
        "hcl-mtc", "wos-sample", 1024, 30_070, training, baselines.hcl_mtc_training, PYTORCH
    ),
    "hcl-mtc-predict": Case(
        "hcl-mtc",
        "wos-sample",
        2048,
        9_397,
        prediction,
        baselines.hcl_mtc_prediction,
        "eager PyTorch with texts sorted by length",
    ),
    "elscl-train": Case(
        "elscl",
        "emotion",
        2048,
        16_000,
        encoding_and_training,
        baselines.elscl_training,
        f"{PYTORCH}, on cached states",
    ),
    "finetune-train": Case(
        "finetune",
        "emotion",
        1024,
        16_000,
        training,
        baselines.fine_tuning,
        "transformers Trainer with batches of like length and fused AdamW",
    ),
}

"""`summary.json`, which holds what was measured of a model. Prediction works without it."""

import json
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy import sparse

from labelspace.evaluation.abstention import SUMMARY, HeldOut
from labelspace.evaluation.decisions import Decision
from labelspace.evaluation.metrics import score
from labelspace.exported.precision import PrecisionCurve
from labelspace.files import read_json, write_text


class Scores(BaseModel):
    """A model's scores on one set of texts, from 0 to 1."""

    model_config = ConfigDict(frozen=True)
    texts: int
    accuracy: float
    micro_f1: float
    macro_f1: float
    specific_macro_f1: float | None = None


class Summary(BaseModel):
    """The content of `summary.json`.

    Attributes:
        data: The name of the data that the model learnt from, where that is known.
        valid: The scores on the held-out texts that made the choices.
        held_out: The answers for those texts, which set the cut-offs for a precision.
        precision_curve: What a model of format 2 has in place of `held_out`.
        test: The scores on test, which `compare` adds.
        warning: What `compare` said, if the model did not beat the majority class on test.
        learnt_from: The held-out splits that a refit learnt from, after they had been scored.
        version: Its number among the models of a comparison's folder, from 1.
        date: The day on which `compare` published it, in ISO form.
    """

    model_config = ConfigDict(frozen=True, extra="allow")
    format: int = 1
    data: str = ""
    valid: Scores | None = None
    held_out: HeldOut | None = None
    precision_curve: PrecisionCurve | None = None
    test: Scores | None = None
    warning: str | None = None
    learnt_from: tuple[str, ...] = ()
    version: int | None = None
    date: str | None = None

    @classmethod
    def of(cls, decision: Decision, scores: np.ndarray, gold: sparse.csr_array) -> Self:
        """Summarise a model from its N x L scores on held-out texts and their true nodes."""
        labels = decision.labels(scores)
        return cls(
            valid=Scores(texts=len(scores), **score(gold, labels, decision.taxonomy)),
            held_out=HeldOut.of(decision.probabilities(scores), labels, gold),
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a model's summary. That of a model from an earlier release is empty."""
        return cls(**read_json(folder / SUMMARY)) if (folder / SUMMARY).exists() else cls()

    def write(self, folder: Path) -> None:
        """Write one line for each key, since `held_out` has several numbers for every text."""
        content = self.model_dump(mode="json")
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        write_text(folder / SUMMARY, "{\n" + ",\n".join(lines) + "\n}\n")

"""The one way from text to answer: featurizers, a model and a decision rule, in one folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError

from labelspace.data.corpus import chunk_size
from labelspace.data.ragged import Ragged
from labelspace.data.rows import chunks
from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError
from labelspace.evaluation.decisions import Decision
from labelspace.features.base import Featurizer, Spec
from labelspace.files import sha256
from labelspace.io.output_folder import entries
from labelspace.methods import plugins, registry
from labelspace.methods.base.interface import BaseMethod, BaseSettings, Traits
from labelspace.methods.base.task import Task
from labelspace.model.card import write_card
from labelspace.model.manifest import MANIFEST, Manifest, damaged
from labelspace.model.profile import Profile
from labelspace.model.storage import Snapshot, TemporaryFolder, apply_umask
from labelspace.model.summary import Summary
from labelspace.training.batches import Examples

WEIGHTS = "weights.safetensors"
MEMBERS = "members"
"""The input of an ensemble: its members' probabilities. Their folders lie in `members/N`."""


def build_model(
    name: str, settings: BaseSettings, folder: Path, statistics: Mapping[str, Any], trained: bool
) -> BaseMethod:
    """Build a method's model, with new weights, on the best device.

    Args:
        name: The method's name.
        settings: Its settings.
        folder: Holds `taxonomy.json`, and the fitted featurizers in `features/`.
        statistics: The result of `label_statistics` for the training labels.
        trained: Whether the model is about to receive saved weights.
    """
    model_class = registry.method(name).model
    specs = model_class.featurizers(settings)
    featurizers = {spec.kind: spec.at(folder / "features" / spec.kind) for spec in specs}
    taxonomy = Taxonomy.load(folder / "taxonomy.json")
    task = Task(taxonomy, featurizers, folder, **statistics, trained=trained)
    return model_class.build(settings, task)


@dataclass
class Predictor:
    """A trained model, with its featurizers and its decision rule.

    Attributes:
        name: The method's name.
        model: The trained model. Its `task` holds the featurizers and the taxonomy.
        decision: Turns the model's scores into labels and probabilities.
        members: The predictors that an ensemble blends.
        notes: How the training labels were written, so that answers can be written alike.
        summary: What was measured of it.
        profile: Tells familiar texts from new ones. A model from an earlier release has none.
        snapshot: A private copy of the model's files, if it does not rely on a lasting folder.
        temporary: Keeps `folder` from being deleted, if that is a temporary one.
    """

    name: str
    model: BaseMethod
    decision: Decision
    members: Sequence["Predictor"] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    summary: Summary = field(default_factory=Summary)
    profile: Profile | None = None
    snapshot: Snapshot | None = None
    temporary: TemporaryFolder | None = None

    @property
    def taxonomy(self) -> Taxonomy:
        return self.model.task.taxonomy

    @property
    def traits(self) -> Traits:
        """What its method is and can do."""
        return registry.method(self.name).traits(self.model.settings)

    @property
    def folder(self) -> Path:
        """Where the featurizers and the model read their files."""
        return self.model.task.folder

    @property
    def frozen_encoder(self) -> Featurizer[Any] | None:
        """The first featurizer that runs an encoder, of the model or else of its members."""
        own = [each for each in self.model.task.featurizers.values() if each.spec.runs_encoder]
        return next(filter(None, [*own, *(each.frozen_encoder for each in self.members)]), None)

    @property
    def serving_decision(self) -> Decision:
        """The rule for new texts. Unlike some rules of the papers, it always adds the ancestors."""
        rule = self.decision.rule
        if self.taxonomy.multi:
            return replace(self.decision, rule="closed") if rule == "threshold" else self.decision
        if self.decision.one_path:
            return self.decision
        return Decision(self.taxonomy, self.decision.counts, self.decision.ends, "path")

    def featurize(self, texts: Sequence[str], ready: dict[Spec | str, Ragged]) -> Examples:
        """Turn texts into the model's inputs.

        Args:
            texts: N raw texts.
            ready: Inputs of these texts that need not be computed again, by their featurizer's
                specification, or under `MEMBERS`. A pretrained featurizer's output is added to it.
        """
        if self.snapshot and not self.snapshot.is_extracted(self.folder):
            # Systems clean their temporary folders, also under a running service.
            fresh = self.from_snapshot(self.snapshot)
            self.model, self.members, self.temporary = fresh.model, fresh.members, fresh.temporary
        inputs = {}
        for kind, featurizer in self.model.task.featurizers.items():
            inputs[kind] = ready.get(featurizer.spec) or featurizer.transform(texts)
            if featurizer.spec.pretrained:  # The members of an ensemble share an encoder's output.
                ready[featurizer.spec] = inputs[kind]
        if self.members and MEMBERS in ready:
            inputs[MEMBERS] = ready[MEMBERS]
        elif self.members:
            probabilities = []
            for member in self.members:
                scores = member.model.predict(member.featurize(texts, ready))
                probabilities.append(member.decision.probabilities(scores))
            inputs[MEMBERS] = stacked(probabilities)
        return Examples.unlabelled(inputs)

    def score_chunks(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Yield `scores` a few rows at a time. No texts give one chunk without rows."""
        if not len(texts):
            yield np.zeros((0, len(self.taxonomy)), dtype=np.float32)
        size = chunk_size(len(self.taxonomy))
        for start in range(0, len(texts), size):
            examples = self.featurize(texts[start : start + size], {})
            yield self.model.predict(examples)

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """The model's own N x L scores, which `decision` turns into labels and probabilities."""
        return np.concatenate(list(self.score_chunks(texts)))

    def scores_and_vectors(
        self, texts: Sequence[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Yield `scores` a few rows at a time, with those texts' sentence vectors.

        The vectors have length 1, and come from `frozen_encoder` at no further pass. Without such
        an encoder they are None.
        """
        for chunk in chunks(texts, chunk_size(len(self.taxonomy))):
            ready: dict[Spec | str, Ragged] = {}
            examples, encoder = self.featurize(chunk, ready), self.frozen_encoder
            vectors = encoder.sentence_vectors(ready[encoder.spec]) if encoder else None
            yield self.model.predict(examples), vectors

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """The N x L calibrated probabilities."""
        return np.concatenate(list(map(self.decision.probabilities, self.score_chunks(texts))))

    def save(self) -> None:
        """Write the weights, the card and the manifest, which complete the predictor's folder."""
        task, plugin = self.model.task, registry.method(self.name).plugin
        (self.folder / MANIFEST).unlink(missing_ok=True)
        self.model.save_weights(self.folder / WEIGHTS)
        if self.profile:
            self.profile.write(self.folder)
        apply_umask(self.folder)
        files = {name: path for name, path in entries(self.folder).items() if path.is_file()}
        manifest = Manifest(
            method=self.name,
            settings=self.model.settings.model_dump(mode="json"),
            statistics={k: getattr(task, k) for k in ("texts", "counts", "ends", "most_labels")},
            decision=self.decision.fitted,
            members=len(self.members),
            notes=dict(self.notes),
            plugin=plugin.origin if plugin else {},
            files={name: sha256(path) for name, path in files.items()},
        )
        write_card(self.folder, manifest, self.summary)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Verify and load a saved model, which from then on does not depend on `folder`.

        Nothing in the folder is run, and nothing outside it is read.

        Raises:
            InputError: If the folder is not a model, is damaged, or has a newer format.
        """
        snapshot = Snapshot(folder)
        try:
            return cls.from_snapshot(snapshot)
        except InputError:
            raise
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RuntimeError,
            SafetensorError,
            FileNotFoundError,
        ) as error:
            raise damaged(folder, f"{MANIFEST} does not describe it ({error!r:.200})") from error

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        """Open a snapshot in a temporary folder that lasts as long as the predictor."""
        temporary = snapshot.extract()
        return replace(cls.open(temporary.path), snapshot=snapshot, temporary=temporary)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open a verified folder in place. It must stay as it is while the predictor is used."""
        stored = Manifest.read(folder)
        method = registry.find(stored.method)
        if not method:
            raise InputError(
                f"The model needs the method {stored.method!r:.100}, which is not installed. "
                f"{plugins.how_to_get(stored.plugin)}"
            )
        settings = method.settings(stored.settings)
        model = build_model(stored.method, settings, folder, stored.statistics, True)
        model.load_weights(folder / WEIGHTS)
        members = [cls.open(folder / MEMBERS / str(number)) for number in range(stored.members)]
        fitted: dict[str, Any] = stored.decision
        decision = replace(model.decision, **fitted)
        summary, profile = Summary.read(folder), Profile.read(folder)
        return cls(stored.method, model, decision, members, stored.notes, summary, profile)


def model_folder(path: Path) -> Path:
    """`path` itself, or the model within a run's or a comparison's folder."""
    return path / "model" if (path / "model").is_dir() and not (path / MANIFEST).exists() else path


def stacked(probabilities: Sequence[np.ndarray]) -> Ragged:
    """Several models' N x L probabilities as one input, in which a text has one row per model."""
    together = np.stack(probabilities, 1)
    texts, models, labels = together.shape
    return Ragged(together.reshape(-1, labels), models * np.arange(texts + 1))

"""What every method implements and declares. Nothing here imports torch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import (
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    get_args,
)

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from labelspace.data.taxonomy import Kind
from labelspace.evaluation.decisions import Decision, Rule
from labelspace.features.base import Spec
from labelspace.methods.base.task import Task
from labelspace.training.base import BaseTrainer
from labelspace.training.batches import Examples
from labelspace.training.checkpoints import Checkpoints

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SCORING_SHARE = 1 / 3
"""Scoring a text takes about this share of the time of training on it once."""

EncoderUse = Literal["frozen", "table", "finetune"]
ExportForm = Literal["ngrams", "words", "sentence-linear", "token-network", "columns", "blend"]


class Traits(NamedTuple):
    """What a method is and can do, with given settings. Other code asks this, and never its name.

    Attributes:
        members: The study entries whose finished runs it blends.
        network: Whether it is trained in epochs, and can use a GPU.
        encoder: How it uses a pretrained transformer on the texts, if it does.
        zero_shot: Whether it predicts classes that have no training text.
        sample_weight: Whether its training follows `Examples.weights`.
        export: The form in which `labelspace export` writes it, if it can.
        reads_text: Whether it reads the texts, and not only the feature columns beside them.
    """

    members: tuple[str, ...] = ()
    network: bool = False
    encoder: EncoderUse | None = None
    zero_shot: bool = False
    sample_weight: bool = False
    export: ExportForm | None = None
    reads_text: bool = True


class BaseSettings(BaseModel):
    """The settings of every method. A subclass that only changes a default keeps its text."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    decoding: Rule | Literal["auto"] = Field(
        "auto",
        description="The rule that turns scores into labels. `auto` is `path` when each text has "
        "one label or path, `nonempty` when it can have several, and `closed` when some training "
        "texts have none.",
    )
    calibrate: bool = Field(
        False,
        description="Whether to fit the decision threshold and calibrate the probabilities on the "
        "validation split.",
    )
    other: str | None = Field(
        None,
        description="The label of a catch-all class. It is also predicted when no other class is "
        "probable enough, with a cut-off that is fitted on the validation split.",
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        for base in cls.__bases__:
            for name, inherited in base.model_fields.items() if issubclass(base, BaseModel) else ():
                field = cls.model_fields[name]
                field.description = field.description or inherited.description

    def blends(self) -> tuple[str, ...]:
        """The study entries whose finished runs are this method's input, as in an ensemble."""
        return ()

    def predicts_unseen(self) -> bool:
        """Whether classes without training texts are to be predicted from their names."""
        return False

    def trains_again(self) -> bool:
        """Whether it is trained again when an ensemble that it belongs to is."""
        return True

    def mixed_precision(self) -> bool:
        """Whether training may use bfloat16."""
        return True


class LabelTextSettings(BaseSettings):
    """The setting of a method that can learn from `Task.label_texts`."""

    label_texts: bool = Field(
        True,
        description="Whether each label's description, or else its name, is learnt as one more "
        "training text.",
    )


class SampleSettings(BaseSettings):
    """The setting of a method whose one featurizer can be limited to a sample of train."""

    train_share: float = Field(
        1.0,
        gt=0,
        le=1,
        description="The share of the training texts to learn from, to save time on large data. "
        "Each label keeps at least 10 of its texts.",
    )


SettingsT = TypeVar("SettingsT", bound=BaseSettings)


class BaseMethod(Generic[SettingsT]):
    """A model together with the procedure that fits it.

    Subclass `Method`, which is also a torch module and stores its own weights. Only a method that
    must load without torch subclasses this class, and then writes `save_weights` and
    `load_weights` too.

    Args:
        settings: The validated settings.
        task: The taxonomy, the fitted featurizers and the statistics of the training labels.

    Attributes:
        Settings: The settings class. It is the type argument, unless the class body defines it.
        paper: A short citation, such as "Lin et al. 2017".
        accepts: The kinds of corpus that the method can be trained on.
        variants: Further method names, each with the settings that it changes.
        effort: Roughly the microseconds that one CPU core takes to train on one token once.
    """

    Settings: ClassVar[type[BaseSettings]] = BaseSettings
    paper: ClassVar[str] = ""
    accepts: ClassVar[Sequence[Kind]] = get_args(Kind)
    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    effort: ClassVar[float] = 20

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        arguments = (
            each for base in vars(cls).get("__orig_bases__", ()) for each in get_args(base)
        )
        for argument in arguments if "Settings" not in vars(cls) else ():
            if isinstance(argument, type) and issubclass(argument, BaseSettings):
                cls.Settings = argument

    def __init__(self, settings: SettingsT, task: Task) -> None:
        super().__init__()
        self.settings: SettingsT = settings
        self.task = task

    @classmethod
    @contextmanager
    def new_trainer(
        cls, settings: SettingsT, seed: int, checkpoints: Checkpoints | None
    ) -> Iterator[BaseTrainer]:
        """The context in which a model is built and fitted. It gives the trainer for `fit`."""
        yield BaseTrainer(seed)

    @classmethod
    def build(cls, settings: SettingsT, task: Task) -> Self:
        """A model with new weights, ready to be fitted or to receive saved ones."""
        return cls(settings, task)

    @classmethod
    def featurizers(cls, settings: SettingsT) -> list[Spec]:
        """The specifications of the featurizers whose output the method reads."""
        raise NotImplementedError

    @classmethod
    def traits(cls, settings: SettingsT) -> Traits:
        """What it is and can do. Override this as `super().traits(settings)._replace(...)`."""
        encoders = [spec for spec in cls.featurizers(settings) if spec.stores_encoder]
        use: EncoderUse = "frozen" if all(spec.runs_encoder for spec in encoders) else "finetune"
        return Traits(
            members=settings.blends(),
            encoder=use if encoders else None,
            zero_shot=settings.predicts_unseen(),
        )

    @classmethod
    def seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        """Estimate the training time on one CPU core, for sizing jobs.

        Args:
            settings: The method's settings.
            tokens: The number of tokens in the training split.
            labels: The number of nodes in the taxonomy.
        """
        return 1e-6 * cls.effort * tokens

    @classmethod
    def text_seconds(cls, settings: SettingsT, texts: float, labels: int) -> float:
        """Estimate what so many training texts add to `seconds`, however short they are."""
        return 0.0

    @classmethod
    def scoring_seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        """Estimate the time on one CPU core to score texts of `tokens` tokens, once featurized."""
        return 1e-6 * cls.effort * SCORING_SHARE * tokens

    def fit(self, train: Examples, valid: Examples, trainer: Any) -> None:
        """Train the model.

        Args:
            train: The featurized training texts, with their labels.
            valid: The featurized validation texts, for early stopping and model selection.
            trainer: Holds the run's seed and history. A `Method` gets a `Trainer`, which also
                runs training stages.
        """
        raise NotImplementedError

    def predict(self, examples: Examples) -> np.ndarray:
        """Score N featurized texts.

        Returns:
            N x L scores between 0 and 1, with one column per node of the taxonomy.
        """
        raise NotImplementedError

    def held_out_scores(self, valid: Examples) -> np.ndarray:
        """Score the validation texts. A method that fits weights on them cross-validates here."""
        return self.predict(valid)

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        """Arrays for figures, by name. Each is saved as the run's `artifacts/NAME.npy`."""
        return {}

    def sentence_vectors(self, examples: Examples) -> np.ndarray | None:
        """N x width unit vectors of featurized texts, if the method reads a frozen encoder."""
        return self.task.sentence_vectors(examples) if "states" in examples.inputs else None

    def finish_training(self) -> None:
        """Get ready to score. It is called after `fit`."""

    def save_weights(self, path: Path) -> None:
        """Write what `predict` needs, besides the files in `task.folder`, as safetensors."""
        raise NotImplementedError

    def load_weights(self, path: Path) -> None:
        """Read what `save_weights` wrote."""
        raise NotImplementedError

    @property
    def decision(self) -> Decision:
        """The decision rule, before any threshold or calibration is fitted."""
        rule, task = self.settings.decoding, self.task
        if rule == "auto":
            rule = "nonempty" if task.taxonomy.multi else "path"
        counts, ends = np.array(task.counts), np.array(task.ends)
        if self.settings.predicts_unseen():  # Such a class counts as one of usual size.
            counts[task.unseen_leaves] = ends[task.unseen_leaves] = np.median(ends[ends > 0])
        other = None if self.settings.other is None else task.taxonomy.find(self.settings.other)
        return Decision(task.taxonomy, counts, ends, rule, other=other)

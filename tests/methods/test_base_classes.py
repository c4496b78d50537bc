"""The class hierarchy, and the ways of writing a method that the docs allow."""

import numpy as np
import pytest
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import nn
from torch.nn import functional as F

import labelspace
import toy
from labelspace.features.ngrams import NgramsSpec
from labelspace.methods import registry
from labelspace.methods.base.flat import FlatMethod
from labelspace.methods.base.method import BaseSettings, Method, TrainingSettings
from labelspace.methods.base.neural import NeuralMethod
from labelspace.methods.base.nodes import NodeMethod
from labelspace.methods.base.paths import PathMethod
from labelspace.methods.base.tokens import EncoderSettings
from labelspace.methods.base.words import VocabularySettings, WordMethod, WordSettings


@pytest.mark.parametrize("method", registry.methods().values(), ids=registry.methods())
def test_a_method_has_at_most_one_family_base(method):
    bases = [base for base in method.model.__mro__[1:] if issubclass(base, Method)]
    families = set(bases) - {Method, NeuralMethod}
    assert len(families) <= 1 or families == {PathMethod, NodeMethod}  # One adds a transformer.
    assert issubclass(method.model, NeuralMethod) == ("lr" in method.model.Settings.model_fields)


def test_the_type_argument_is_the_settings_class():
    class Wide(WordSettings):
        hidden: PositiveInt = 999

    class Typed(WordMethod[Wide]):
        pass

    class Derived(Typed):
        pass

    assert Typed.Settings is Derived.Settings is Wide
    assert WordMethod.Settings is WordSettings


class UntypedWordMethod(WordMethod):
    class Settings(WordSettings):
        hidden: PositiveInt = 200

    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.words = self.embedding(settings.dropout)
        self.hidden = nn.Linear(self.words.width, settings.hidden)
        self.classifier = self.output_layer(settings.hidden)

    def forward(self, batch):
        words = batch["words"]
        features = self.hidden(self.words(words.values)).relu()
        return self.classifier((features * words.mask[..., None]).amax(1))


class UntypedFlatLoss(FlatMethod):
    class Settings(EncoderSettings):
        smoothing: PositiveFloat = 0.1

    def loss(self, batch):
        return F.cross_entropy(self(batch), batch.classes, label_smoothing=self.settings.smoothing)


class UntypedFlatHead(FlatMethod):
    def make_head(self):
        return nn.Linear(self.settings.dimensions, self.task.labels, bias=False)


class UntypedNeural(NeuralMethod):
    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.table = nn.Embedding(task.featurizers["words"].sizes["vocabulary"], task.labels, 0)
        nn.init.zeros_(self.table.weight)

    @classmethod
    def featurizers(cls, settings):
        return [VocabularySettings().words()]

    def loss(self, batch):
        return F.cross_entropy(self.table(batch["words"].values).sum(1), batch.classes)

    def probabilities(self, batch):
        return self.table(batch["words"].values).sum(1).softmax(-1)


class UntypedStaged(UntypedNeural):
    class Settings(TrainingSettings):
        rounds: PositiveInt = 2

    def fit(self, train, valid, trainer):
        for number in range(self.settings.rounds):
            optimizers = [self.adam(self.table.parameters())]
            changes = {"name": f"round {number}", "optimizers": optimizers, "watch": ["micro_f1"]}
            trainer.run(self.stage(train, valid, **changes))


class UntypedWithoutTrainer(Method):
    class Settings(BaseSettings):
        terms: PositiveInt = 100

    def __init__(self, settings, task):
        super().__init__(settings, task)
        terms = task.featurizers["ngrams"].sizes["vocabulary"]
        self.register_buffer("centroids", torch.zeros(task.labels, terms))

    @classmethod
    def featurizers(cls, settings):
        return [NgramsSpec(vocabulary=settings.terms)]

    def vectors(self, examples):
        return self.task.featurizers["ngrams"].tfidf(examples.inputs["ngrams"], False).toarray()

    def fit(self, train, valid, trainer):
        self.centroids.copy_(F.normalize(torch.tensor(train.labels.T @ self.vectors(train))))

    def predict(self, examples):
        return (torch.tensor(self.vectors(examples)) @ self.centroids.cpu().T).softmax(1).numpy()


@pytest.mark.parametrize(
    "model",
    [
        UntypedWordMethod,
        UntypedFlatLoss,
        UntypedFlatHead,
        UntypedNeural,
        UntypedStaged,
        UntypedWithoutTrainer,
    ],
)
def test_a_method_without_a_type_argument_trains_and_reloads(model, encoder, tmp_path, monkeypatch):
    method = registry.Registered("mine", model, {}, "mine")
    monkeypatch.setattr(registry, "find", lambda name: method)
    texts, labels = toy.corpus(seed=1)
    classifier = toy.fitted("mine", encoder, "flat")
    assert classifier.score(texts, labels) > 0.8
    assert model.seconds(method.settings({}), 1e6, 4) > 0
    classifier.save(tmp_path / "model")
    loaded = labelspace.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(texts), classifier.predict_proba(texts))

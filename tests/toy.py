"""The package's toy corpora and encoder, and ways to look inside a model that is fitted on them."""

from unittest import mock

import numpy as np
import torch

from labelspace.methods import registry
from labelspace.testing.toy import (  # noqa: F401
    FILLER,
    SMALL,
    TOPICS,
    corpus,
    fitted,
    kind_for,
    make_encoder,
    small,
    text_methods,
)
from labelspace.training.batches import Examples
from labelspace.training.trainer import Trainer


def inside(classifier, texts, labels):
    """The fitted torch model, and these texts as its examples."""
    predictor = classifier._predictor
    tree = predictor.taxonomy
    label_matrix = tree.close(
        tree.encode(each if isinstance(each, list) else [each] for each in labels)
    )
    return predictor.model, Examples(predictor.featurize(texts, {}).inputs, label_matrix)


def batch_of(model, examples, rows=None, **place):
    return examples.batch(
        np.arange(len(examples)) if rows is None else np.array(rows), model.device, **place
    )


def untrained(name, encoder, kind=None, data=None, **changes):
    """A method's model with its first weights, and the toy corpus as its examples."""
    data = data or corpus(kind or kind_for(name))
    with mock.patch.object(registry.method(name).model, "fit"):
        return inside(fitted(name, encoder, data=data, calibrate=False, **changes), *data)


def stages(name, encoder, observe=lambda stage: None, **changes):
    """Fit. Returns the model, and each stage with `observe(stage)` from before and after it."""
    seen, run = [], Trainer.run

    def watched(trainer, stage):
        before = observe(stage)
        run(trainer, stage)
        seen.append((stage, before, observe(stage)))

    with mock.patch.object(Trainer, "run", watched):
        return fitted(name, encoder, **changes), seen


def weights(module):
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}


def same(one, other, prefix=""):
    names = [name for name in one if name.startswith(prefix)]
    assert names
    return all(torch.equal(one[name], other[name]) for name in names)

"""SupContrast's loss, for `scl`. Their networks are for images, so both sides use our encoder."""

from importlib import import_module

from torch import Tensor
from torch.nn import functional as F

from benchmarks.authors import bert
from benchmarks.authors.checkout import Repository
from benchmarks.authors.parity import Row, Side, compare
from benchmarks.authors.problems import Ours

REPOSITORY = Repository("HobbitLong/SupContrast", "66a8fe53880d6a1084b2e4e0db0a019024d6d41a")


def measure(method: str, timed: bool, seeds: int) -> Row:
    with bert.small_bert() as encoder:
        ours = Ours("scl", {"encoder": encoder}, bert.CLASSES)
    model, batch, temperature = ours.model, ours.batch(), ours.settings.temperature
    theirs = type(model).build(ours.settings, model.task)
    # Their loss has the factor temperature / base_temperature, which the paper lacks.
    criterion = import_module("losses").SupConLoss(temperature, base_temperature=temperature)

    def their_loss() -> Tensor:
        views = F.normalize(theirs.projection(theirs.encoder(batch, views=2)))
        return criterion(views.unflatten(0, (2, -1)).transpose(0, 1), batch.classes)

    sides = Side(model, None, lambda: model.loss(batch)), Side(theirs, None, their_loss)
    return compare(*sides, dict)

"""One job of the workflow that fills a feature cache."""

from pathlib import Path

from labelspace.data.corpus import data_hash
from labelspace.datasets.resources import Resources
from labelspace.features import cache
from labelspace.features.base import Spec
from labelspace.files import digest
from labelspace.scheduling.resuming import checkpoints_in
from labelspace.study.source_files import watched_paths
from labelspace.training.checkpoints import Checkpoints


def build_cache(spec: Spec, resources: Resources, folder: Path) -> None:
    """Fill a cache, going on from an earlier attempt with the same data and the same sources.

    Args:
        spec: The featurizer's settings.
        resources: Where its encoder, word vectors or stop words are.
        folder: The cache's folder, `STUDY/data/DATASET/features/NAME`. Its name stands for the
            featurizer's settings and code.
    """
    data = folder.parents[1]
    files = (path for need in spec.needs() for path in watched_paths(resources.path(need)))
    sources = [(each.st_size, each.st_mtime_ns) for each in map(Path.stat, files)]
    key = digest([folder.name, data_hash(data), sources])
    unfinished = data.parents[1] / "checkpoints" / data.name / "features" / folder.name
    with checkpoints_in(unfinished):
        cache.build(spec, data, resources, folder, Checkpoints(unfinished, key))

"""Groups of unfamiliar texts that are alike, as candidates for new categories."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelspace.data.text import WORD_AS_WRITTEN
from labelspace.exported.answers import STOP_WORDS
from labelspace.features.base import unit_length
from labelspace.model.text_space import MAX_CHARACTERS

KEY_WORDS = 5
NO_TOPIC = STOP_WORDS | {"what", "what's", "how", "which", "who", "why", "when", "where", "please"}
"""Question words can explain a label, but they name no topic."""


def find_groups(
    vectors: np.ndarray, similarity: np.ndarray, min_cosine: float, min_size: int
) -> list[np.ndarray]:
    """Cluster texts by average linkage, and keep the clusters that no known label accounts for.

    A cluster is kept if its texts are nearer to one another than to the training texts.

    Args:
        vectors: The unit vectors of N texts.
        similarity: Each text's cosine with the nearest group of training texts.
        min_cosine: Two clusters are joined while the mean cosine between them reaches this.
        min_size: The least number of texts in a group.

    Returns:
        The rows of each group, with the most typical first. The largest group comes first.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    if len(vectors) < max(2, min_size):
        return []
    distances = squareform((1 - vectors @ vectors.T).clip(min=0), checks=False)
    tree = hierarchy.linkage(distances, "average")
    clusters, groups = hierarchy.fcluster(tree, 1 - min_cosine, "distance"), []
    for cluster in np.flatnonzero(np.bincount(clusters) >= min_size):
        rows = np.flatnonzero(clusters == cluster)
        own = vectors[rows]
        to_the_others = (own * unit_length(own.sum(0) - own)).sum(1)
        if to_the_others.mean() > similarity[rows].mean():
            groups.append(rows[np.argsort(-to_the_others, kind="stable")])
    return sorted(groups, key=len, reverse=True)


def word_counts(texts: Sequence[str]) -> Counter[str]:
    """How many of the texts have each case-folded word, other than stop words and numbers."""
    counts = Counter[str]()
    for text in texts:
        counts.update(dict.fromkeys(WORD_AS_WRITTEN.findall(text[:MAX_CHARACTERS].casefold()), 1))
    return Counter({w: n for w, n in counts.items() if w not in NO_TOPIC and not w.isdigit()})


def key_words(texts: Sequence[str], everywhere: Counter[str], all_texts: int) -> list[str]:
    """The words that many of a group's texts have, and few others.

    Args:
        texts: The group.
        everywhere: The `word_counts` of a larger set of texts.
        all_texts: The size of that set.

    >>> key_words(["my wifi is down", "my wifi broke"], Counter(wifi=2, down=9), 100)
    ['wifi']
    """
    weights = {
        word: count * np.log((1 + all_texts) / max(everywhere[word], 1))
        for word, count in word_counts(texts).items()
        if count > 1
    }
    return sorted(weights, key=lambda word: -weights[word])[:KEY_WORDS]

"""Finding the texts that are copies or near-copies of each other.

A near-copy has the same words under other punctuation, or with a prefix (`RE:`, `Hi team,`) or a
signature. Texts are never compared in pairs. Each gives a bounded number of keys: its words, and
what is left of them when a prefix or a signature is cut off. Texts that share a key are
near-copies, so time and memory grow linearly.

Texts that only follow one template, as in `order 12 is late` and `order 31 is late`, differ within
a sentence, and stay apart.
"""

import hashlib
import re
from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from labelspace.data.text import words
from labelspace.exported.feature_columns import cells_of

MIN_WORDS = 3
"""Fewer words than this are too little to call two longer texts copies."""
MAX_VARIANTS = 10
"""A passage that more texts than this have in common is a template or a stock phrase."""
MAX_FAMILY_SHARE = 0.02
"""So is one that links more than `MAX_VARIANTS` texts, and more than this share of all."""
PREFIX_PASSAGES, SIGNATURE_PASSAGES = 3, 5
"""How many passages a prefix and a signature may have, besides stock phrases."""
PREFIX_WORDS, SIGNATURE_WORDS = 3, 5
"""How many words they may have where no punctuation sets them off."""

_REPLY = re.compile(r"(?:\s*+(?:re|fwd?|aw|wg|sv|tr)\s*+:)++", re.IGNORECASE)
_GREETING = re.compile(r"\s*+(?:hi|hello|hey|dear|good)\b[^,\n]{0,40},", re.IGNORECASE)
_PASSAGE_END = re.compile(
    r"[.!?:;]\s|[\n|\]。\uff01\uff1f\uff1a\u2014]|\s[-\u2013]\s|--"
    r"| (?=sent from my|(?:kind|best) regards|thanks|cheers|sincerely)",
    re.IGNORECASE,
)


def normal_form(text: str) -> str:
    """Fold case and spacing, so that texts which differ only in those count as repeats.

    >>> normal_form("  Lost   CARD")
    'lost card'
    """
    return " ".join(text.casefold().split())


def input_form(text: str) -> tuple[str, ...]:
    """What two rows share if a model cannot tell them apart: the text, and its feature cells."""
    return normal_form(text), *cells_of(text)


def _passages(text: str) -> list[str]:
    """The words of each sentence or line, without punctuation and without a leading `RE:`."""
    if reply := _REPLY.match(text):
        text = text[reply.end() :] or text
    if greeting := _GREETING.match(text):
        text = f"{greeting[0]}\n{text[greeting.end() :]}"
    parts = _PASSAGE_END.split(text.replace("'", "").replace("\u2019", ""))
    return [passage for part in parts if (passage := " ".join(words(part)))] or [normal_form(text)]


def _cores(passages: Sequence[str]) -> Iterator[str]:
    """What is left without the first or last passages, where that is half of the words or more."""
    count = len(passages)
    if count == 1:
        return
    ends = [0, *accumulate(passage.count(" ") + 1 for passage in passages)]
    enough = max(MIN_WORDS, ends[-1] / 2)
    for start in range(min(PREFIX_PASSAGES, count - 1) + 1):
        for stop in range(max(start + 1, count - SIGNATURE_PASSAGES), count + 1):
            if stop - start < count and ends[stop] - ends[start] >= enough:
                yield " ".join(passages[start:stop])


def _trimmed(text: str) -> Iterator[str]:
    """A text without its first or last few words, where half of them are left."""
    count = text.count(" ") + 1
    spare = min(count - MIN_WORDS - 1, count // 2)
    start, stop = 0, len(text)
    for _ in range(min(spare, PREFIX_WORDS)):
        start = text.index(" ", start) + 1
        yield text[start:]
    for _ in range(min(spare, SIGNATURE_WORDS)):
        stop = text.rindex(" ", 0, stop)
        yield text[:stop]


def _without_stock_phrases(passages: list[str], frequency: Counter[int]) -> list[str]:
    """Drop the passages that many texts have, unless the text has nothing rarer to say."""
    counts = [frequency[hash(passage)] for passage in passages]
    pairs = list(zip(passages, counts, strict=True))
    telling = [count for passage, count in pairs if passage.count(" ") + 1 >= MIN_WORDS]
    limit = max(MAX_VARIANTS, min(telling or [max(counts)]))
    return [passage for passage, count in pairs if count <= limit]


class _Keys:
    """Pairs of a text's number and the hash of one of its keys."""

    def __init__(self) -> None:
        self.texts, self.hashes = array("q"), array("q")

    def add(self, number: int, keys: Iterable[str]) -> None:
        hashes = set(map(hash, keys))
        self.hashes.extend(hashes)
        self.texts.extend([number] * len(hashes))

    def pairs(self, keep: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.array([self.texts, self.hashes], dtype=np.int64)[:, keep]


def _components(count: int, items: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Number `count` items so that those which are linked by shared keys get one number."""
    _, first, key_numbers = np.unique(keys, return_index=True, return_inverse=True)
    links = (np.ones(len(items), dtype=bool), (items, items[first][key_numbers]))
    return np.asarray(connected_components(sparse.coo_array(links, (count, count)), False)[1])


def _families(texts: Sequence[list[str]]) -> np.ndarray:
    """Number different texts, each given as its passages, so that near-copies get one number."""
    frequency = Counter(hash(passage) for passages in texts for passage in set(passages))
    whole, cores, trimmed = _Keys(), _Keys(), _Keys()
    for number, passages in enumerate(texts):
        own = _without_stock_phrases(passages, frequency) if passages[1:] else passages
        content = " ".join(own)
        whole.add(number, [content, " ".join(passages)])
        cores.add(number, _cores(own))
        trimmed.add(number, _trimmed(content))

    # Two trimmed texts that are alike have only a template in common, so one side is not trimmed.
    matched = np.isin(trimmed.hashes, whole.hashes + cores.hashes)
    cut = np.hstack([cores.pairs(), trimmed.pairs(matched)])
    _, key_numbers, sharers = np.unique(cut[1], return_inverse=True, return_counts=True)
    pairs = np.hstack([whole.pairs(), cut[:, sharers[key_numbers] <= MAX_VARIANTS]])
    families = _components(len(texts), *pairs)
    is_template = np.bincount(families) > max(MAX_VARIANTS, MAX_FAMILY_SHARE * len(texts))
    return np.where(is_template[families], len(texts) + np.arange(len(texts)), families)


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Number the different keys from 0, in the order in which they first occur."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), dtype=np.int64)


def _near_copies(texts: Iterable[str]) -> np.ndarray:
    exact: dict[int, int] = {}
    worded: dict[int, int] = {}
    different: list[list[str]] = []
    places = []
    for text in texts:
        key = hash(normal_form(text))
        if key not in exact:
            passages = _passages(text)
            exact[key] = place = worded.setdefault(hash(" ".join(passages)), len(different))
            if place == len(different):
                different.append(passages)
            elif len(passages) > len(different[place]):  # More punctuation shows more cuts.
                different[place] = passages
        places.append(exact[key])
    return _families(different)[places] if places else np.zeros(0, dtype=np.int64)


def group_numbers(
    texts: Iterable[str], groups: Sequence[str] | None = None, near: bool = True
) -> np.ndarray:
    """Number N texts so that those which are not independent of each other get one number.

    Args:
        texts: The texts. Copies, whatever their case and spacing, belong together.
        groups: The name of each text's group, or an empty string. A group belongs together.
        near: Whether near-copies do too.

    Returns:
        N numbers from 0, in the order of their first texts.

    >>> group_numbers(["lost my card", "hello", "RE: Lost my card!", "lost my keys"]).tolist()
    [0, 1, 0, 2]
    """
    numbers = _near_copies(texts) if near else _numbered(hash(normal_form(t)) for t in texts)
    if groups and any(groups):
        rows = np.arange(len(numbers))
        of_groups = -1 - _numbered(group or row for row, group in enumerate(groups))
        numbers = _components(len(rows), np.tile(rows, 2), np.hstack([numbers, of_groups]))
    return _numbered(numbers.tolist())


def fingerprints(text: str) -> list[int]:
    """64-bit hashes by which `is_known` recognises a text. The first is that of all its words."""
    passages = _passages(text)
    keys = (key.encode(errors="replace") for key in (" ".join(passages), *_cores(passages)))
    return [int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()) for key in keys]


def is_known(texts: Iterable[str], stored: Iterable[Sequence[int]]) -> np.ndarray:
    """Whether each text is a stored one, perhaps with other punctuation, a prefix or a signature.

    Args:
        texts: N texts.
        stored: The `fingerprints` of each known text.

    >>> is_known(["Lost my card. Regards, Jo", "lost my keys"], [fingerprints("lost my card")])
    array([ True, False])
    """
    whole, cores = set[int](), Counter[int]()
    for first, *others in {tuple(each) for each in stored}:
        whole.add(first)
        cores.update(others)
    return np.array(
        [
            0 < cores[keys[0]] <= MAX_VARIANTS or not whole.isdisjoint(keys)
            for keys in map(fingerprints, texts)
        ],
        dtype=bool,
    )

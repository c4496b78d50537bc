"""The trained models of an export, which turn texts into scores.

In the shapes below, N is the number of texts and L the number of labels at all levels.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import regex

from .answers import TINY, Decoder, Scorer, Tree, confidence, logit, sigmoid, softmax
from .cutting import leading_text
from .feature_columns import FeatureColumn, feature_ids
from .windows import Windows

TOKENS_PER_BATCH = 512
WORDS_REMEMBERED, MAX_LENGTH_REMEMBERED = 50_000, 30
MAX_DENSE_WEIGHTS = 10_000_000
PADDING, UNKNOWN = 0, 1

States: TypeAlias = list[tuple[list[int], np.ndarray]]
"""Batches of texts of one length: their positions, and their texts x tokens x width states."""


def unit_length(x: np.ndarray) -> np.ndarray:
    return np.asarray(x / np.linalg.norm(x, axis=-1, keepdims=True).clip(min=TINY))


def open_graph(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # On a CPU, the fused layer norm takes several times as long as its two parts.
    return onnxruntime.InferenceSession(
        str(path), options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


class Encoder:
    """A tokenizer and a transformer. Texts of equal length run together, without padding."""

    def __init__(self, folder: Path, stored: dict[str, Any], threads: int) -> None:
        from tokenizers import Tokenizer

        self.tokenizer: Any = Tokenizer.from_file(str(folder / stored["tokenizer"]))
        self.graph, self.prefix = open_graph(folder / stored["graph"], threads), stored["prefix"]
        self.windows = Windows(*stored["windows"]) if stored["windows"] else None

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(self.prefix + text).ids)

    def states(self, texts: Sequence[str]) -> States:
        limit = self.tokenizer.truncation["max_length"]
        pieces = [self._ids(leading_text(text, self._ids, limit)) or [0] for text in texts]
        rows_by_length, batches = defaultdict(list), []
        for row, ids in enumerate(pieces):
            if self.windows and len(ids) > self.windows.size:
                parts = [self._run([part])[0] for part in self.windows.split(np.array(ids))]
                batches.append(([row], self.windows.join(parts)[None]))
            else:
                rows_by_length[len(ids)].append(row)
        for length, rows in rows_by_length.items():
            size = max(1, TOKENS_PER_BATCH // length)
            for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
                batches.append((batch, self._run([pieces[row] for row in batch])))
        return batches

    def _run(self, ids: Sequence[Any]) -> np.ndarray:
        return np.asarray(self.graph.run(None, {"ids": np.array(ids, dtype=np.int64)})[0])


class Classifier:
    """One trained model. `stored` is its part of export.json, and `arrays` are its weights."""

    def __init__(self, folder: Path, stored: dict[str, Any], tree: Tree) -> None:
        self.stored, self.tree, self.multi = stored, tree, stored["multi"]
        with np.load(folder / stored["arrays"]) as arrays:
            self.arrays = dict(arrays)
        per_node = {name: self.arrays[name] for name in ("may_end", "adjustment")}
        self.decoder = Decoder(tree, **stored["decoder"], **per_node)
        self.members = [KINDS[m["kind"]](folder, m, tree) for m in stored.get("members", ())]

    def scores(self, texts: Sequence[str], states: list[States]) -> np.ndarray:
        """The N x L scores, given the texts and each encoder's states of them."""
        raise NotImplementedError

    def activation(self, logits: np.ndarray) -> np.ndarray:
        """One sigmoid per label, or a softmax over the labels at which paths end."""
        if self.stored["sigmoids"]:
            return sigmoid(logits)
        return softmax(np.where(self.arrays["is_known"], logits, -np.inf))

    def finished(self, own: np.ndarray, unseen: np.ndarray | None = None) -> np.ndarray:
        """Scores from `activation`, and from the probabilities of classes that had no texts."""
        if unseen is not None:
            own = own if self.multi else own * (1 - unseen.sum(1, keepdims=True)).clip(min=0)
            own[:, self.arrays["unseen"]] = unseen
        return own if self.stored["sigmoids"] else self.tree.with_descendants(own).clip(max=1)


class Network(Classifier):
    """A small graph from an encoder's token states to logits and sentence vectors."""

    def __init__(self, folder: Path, stored: dict[str, Any], tree: Tree) -> None:
        super().__init__(folder, stored, tree)
        self.graph = open_graph(folder / stored["graph"], threads=1)

    def scores(self, texts: Sequence[str], states: list[States]) -> np.ndarray:
        batches = states[self.stored["encoder"]]
        outputs = [self.graph.run(None, {"states": tokens}) for _, tokens in batches]
        order = np.argsort([row for rows, _ in batches for row in rows])
        logits, vectors = (
            np.concatenate(each, dtype=np.float64)[order] for each in zip(*outputs, strict=True)
        )
        own = self.activation(logits)
        return self.finished(own, self._unseen(vectors, own) if "names" in self.arrays else None)

    def _unseen(self, vectors: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The probabilities of the classes that had no texts, from their names."""
        arrays, known = self.arrays, self.arrays["is_known"]
        centred = unit_length(vectors - arrays["centre"])
        to_names, to_means = centred @ arrays["names"].T, centred @ arrays["means"].T
        evidence = [each[:, known].max(1) for each in (to_names, to_means, own)]
        per_text = arrays["evidence"][1:-1] @ evidence + arrays["evidence"][-1]
        logits = arrays["evidence"][0] * to_names[:, arrays["unseen"]] + per_text[:, None]
        if self.multi:
            return sigmoid(logits)
        return softmax(np.pad(logits, [(0, 0), (0, 1)]))[:, :-1]


def _known(terms: Iterable[str], ids: dict[str, int]) -> list[int]:
    return [each for each in map(ids.get, terms) if each is not None]


def _words(text: str, patterns: dict[str, str]) -> list[str]:
    if text.isascii():
        return re.findall(patterns["ascii"], text.lower())
    words: list[str] = []
    parts = regex.split(patterns["emoji"], text) if "emoji" in patterns else [text]
    for position, part in enumerate(parts):
        bare = regex.sub(patterns["dropped"], "", part) if "dropped" in patterns else part
        normal = unicodedata.normalize("NFKC", bare).lower()
        words += [bare] if position % 2 else regex.findall(patterns["any_script"], normal)
    return words


class Ngrams(Classifier):
    """TF-IDF vectors of words, word pairs and character n-grams, with sparse linear weights."""

    def __init__(self, folder: Path, stored: dict[str, Any], tree: Tree) -> None:
        super().__init__(folder, stored, tree)
        self.ids = json.loads((folder / stored["terms"]).read_text(encoding="utf-8"))
        self._remembered_ids = lru_cache(WORDS_REMEMBERED)(self._character_ids)
        arrays, shape = self.arrays, (len(self.arrays["starts"]) - 1, len(tree))
        self.dense = None
        if shape[0] * shape[1] <= MAX_DENSE_WEIGHTS:  # Whole rows are several times as fast.
            self.dense = np.zeros(shape, np.float32)
            terms = np.repeat(np.arange(shape[0]), np.diff(arrays["starts"]))
            self.dense[terms, arrays["labels"]] = arrays["weights"]

    def _character_ids(self, word: str) -> list[int]:
        """The ids of the known character n-grams of one word."""
        padded = f" {word} "
        grams = (padded[at : at + n] for n in range(2, 6) for at in range(len(padded) - n + 1))
        return _known(grams, self.ids["characters"])

    def _tfidf(self, ids: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The distinct ids, and their values in a vector of length 1."""
        terms, counts = np.unique(np.array(ids, np.int64), return_counts=True)
        values = (1 + np.log(counts)) * self.arrays["idf"][terms]
        return terms, values / max(np.sqrt(values @ values), TINY)

    def _logits(self, text: str) -> np.ndarray:
        words, arrays = _words(text, self.stored["patterns"]), self.arrays
        pairs = map(" ".join, pairwise(words))
        terms, values = self._tfidf(_known([*words, *pairs], self.ids["words"]))
        if self.ids["characters"]:
            ids = []
            for word in text[: self.stored["characters_read"]].lower().split():
                is_short = len(word) <= MAX_LENGTH_REMEMBERED
                ids += self._remembered_ids(word) if is_short else self._character_ids(word)
            more, their_values = self._tfidf(ids)
            terms, values = np.append(terms, more), np.append(values, their_values) * 0.5**0.5
        if self.dense is not None:
            return np.asarray(values @ self.dense[terms] + arrays["bias"])
        # Term t has its weights at the positions from starts[t] up to starts[t + 1].
        starts = arrays["starts"][terms]
        lengths = arrays["starts"][terms + 1] - starts
        places = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
        products = arrays["weights"][places] * np.repeat(values, lengths)
        sums = np.bincount(arrays["labels"][places], products, len(arrays["bias"]))
        return np.asarray(sums + arrays["bias"])

    def scores(self, texts: Sequence[str], states: list[States]) -> np.ndarray:
        return self.finished(self.activation(np.stack([self._logits(text) for text in texts])))


class WordNetwork(Classifier):
    """Filters over word vectors, the maximum of each in the text, and a linear layer."""

    def __init__(self, folder: Path, stored: dict[str, Any], tree: Tree) -> None:
        super().__init__(folder, stored, tree)
        vocabulary = json.loads((folder / stored["terms"]).read_text(encoding="utf-8"))
        self.ids = {word: row for row, word in enumerate(vocabulary)}
        self.kernels = np.ascontiguousarray(self.arrays["filter_weight"].transpose(2, 1, 0))

    def _features(self, text: str) -> np.ndarray:
        words, region = _words(text, self.stored["patterns"]), len(self.kernels)
        ids = [self.ids.get(word, UNKNOWN) for word in words[: self.stored["max_words"]]]
        margin = [PADDING] * (region // 2)
        x = self.arrays["table"][[*margin, *(ids or [PADDING]), *margin]].astype(np.float32)
        positions = len(x) - region + 1
        activations = sum(x[at : at + positions] @ each for at, each in enumerate(self.kernels))
        return np.asarray((np.max(activations, 0) + self.arrays["filter_bias"]).clip(min=0))

    def scores(self, texts: Sequence[str], states: list[States]) -> np.ndarray:
        features = np.stack([self._features(text) for text in texts], dtype=np.float64)
        logits = features @ self.arrays["weights"].T + self.arrays["bias"]
        return self.finished(self.activation(logits))


class FeatureColumns(Classifier):
    """Linear weights on the categories and the binned numbers beside the text."""

    def __init__(self, folder: Path, stored: dict[str, Any], tree: Tree) -> None:
        super().__init__(folder, stored, tree)
        self.columns = [FeatureColumn(**each) for each in stored["columns"]]

    def scores(self, texts: Sequence[str], states: list[States]) -> np.ndarray:
        weights = self.arrays["weights"]
        sums = np.stack([weights[:, feature_ids(text, self.columns)].sum(1) for text in texts])
        return self.finished(self.activation(sums.astype(np.float64) + weights[:, -1]))


class Blend(Classifier):
    """A weighted sum of its members' log-odds."""

    def scores(self, texts: Sequence[str], states: list[States]) -> np.ndarray:
        own, floor = [], self.stored["floor"]
        for member in self.members:
            nodes = member.decoder.probabilities(member.scores(texts, states))
            own.append(nodes if self.multi else nodes - self.tree.children_sum(nodes))
        stacked = np.stack(own, -1).clip(floor, 1 - floor if self.multi else None)
        logits = logit(stacked) if self.multi else np.log(stacked)
        unseen = stacked[:, self.arrays["unseen"]].max(2) if self.stored["zero_shot"] else None
        return self.finished(self.activation(logits @ self.arrays["weights"]), unseen)


KINDS: dict[str, type[Classifier]] = {
    "network": Network,
    "ngrams": Ngrams,
    "words": WordNetwork,
    "columns": FeatureColumns,
    "blend": Blend,
}


class Cascade:
    """An ensemble whose n-gram member answers alone when it is sure, which spares the encoder.

    It stands in for a `Decoder`. Its scores and logits have one more column, which is 1 where the
    member answered, so that each text is decoded by the rule of the model that scored it.

    Args:
        ensemble: The whole model.
        member: The position of its n-gram member.
        cutoff: The confidence from which that member answers.
    """

    def __init__(self, ensemble: Classifier, member: int, cutoff: float) -> None:
        self.member, self.cutoff = ensemble.members[member], cutoff
        self.decoders = ensemble.decoder, self.member.decoder
        self.tree, self.one_path = ensemble.tree, ensemble.decoder.one_path

    def scores(self, texts: Sequence[str], ensemble_scores: Scorer) -> np.ndarray:
        scores, decoder = self.member.scores(texts, []), self.member.decoder
        labels = self.tree.with_descendants(decoder.chosen(decoder.logits(scores)))
        probabilities = decoder.probabilities(scores)
        is_sure = confidence(probabilities, labels, self.tree, self.one_path) >= self.cutoff
        if len(unsure := np.flatnonzero(~is_sure)):
            scores[unsure] = ensemble_scores([texts[row] for row in unsure.tolist()])
        return np.column_stack([scores, is_sure])

    def _by_rows(self, step: Callable[..., np.ndarray], values: np.ndarray) -> np.ndarray:
        rows = [np.flatnonzero(values[:, -1] == mark) for mark in (0, 1)]
        parts = map(step, self.decoders, (values[each, :-1] for each in rows))
        return np.concatenate(list(parts))[np.argsort(np.concatenate(rows))]

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return np.column_stack([self._by_rows(Decoder.logits, scores), scores[:, -1]])

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        return self._by_rows(Decoder.calibrated, logits)

    def chosen(self, logits: np.ndarray) -> np.ndarray:
        return self._by_rows(Decoder.chosen, logits)

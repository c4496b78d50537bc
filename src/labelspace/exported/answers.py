"""From a model's scores to its answers: decoding, abstention, runners-up and key words.

labelspace imports this module and an export holds a copy of it, so both answer alike. It may import
only NumPy and the export's other files. In the shapes below, N is the number of texts and L the
number of labels at all levels.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .feature_columns import cells_of, with_cells

ONE_PATH_RULES = ("path", "leaf")
TINY = 1e-12
KEY_WORDS = 3
MAX_WORDS_TRIED_ALONE = 24
"""A text with more distinct words is first narrowed down, by leaving out groups of words."""
WORD_GROUPS, WORD_GROUPS_KEPT = 12, 3
MAX_CHARACTERS_EXPLAINED = 20_000
MIN_EFFECT = 1e-3
MAX_SCORES_AT_ONCE = 500_000
_STOP_WORDS = """
    a about also am an and any are as at be been being but by can could did do does for from had
    has have he her here him his i i'd i'll i'm i've if in into is it it's its just me my of on or
    our please s she should so some than that that's the their them then there there's these they
    this those to us very was we were what's will with would you you're your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split() + _STOP_WORDS.replace("'", "\u2019").split())
"""English words that tell a reader nothing. Negations and question words are not among them."""

Scorer = Callable[[Sequence[str]], np.ndarray]
"""Gives the N x L scores of N texts."""


def sigmoid(x: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-x)))


def logit(p: Any) -> np.ndarray:
    return np.asarray(np.log(p) - np.log1p(-p))


def softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True))


class Tree:
    """L labels, called nodes, which are sorted by their level and then by their path.

    Args:
        parents: Each node's parent, or -1 at the top level.
    """

    def __init__(self, parents: Sequence[int] | np.ndarray) -> None:
        self.parents = np.asarray(parents)
        self.levels = [np.flatnonzero(self.parents < 0)]
        while len(children := np.flatnonzero(np.isin(self.parents, self.levels[-1]))):
            self.levels.append(children)
        # For each level below the top: its nodes, their parents, and where each family starts.
        self._families = [
            (slice(nodes[0], nodes[-1] + 1), *np.unique(self.parents[nodes], return_index=True))
            for nodes in self.levels[1:]
        ]

    def __len__(self) -> int:
        return len(self.parents)

    def children_sum(self, values: np.ndarray) -> np.ndarray:
        """For N x L values, the sum over each node's children. For booleans that is `or`."""
        sums = np.zeros_like(values)
        for nodes, parents, starts in self._families:
            sums[:, parents] = np.add.reduceat(values[:, nodes], starts, 1, values.dtype)
        return sums

    def with_descendants(self, values: np.ndarray) -> np.ndarray:
        """Add to N x L values those of each node's descendants. Booleans gain their ancestors."""
        sums = values.copy()
        for nodes, parents, starts in reversed(self._families):
            sums[:, parents] += np.add.reduceat(sums[:, nodes], starts, 1, values.dtype)
        return sums

    def specific(self, labels: np.ndarray) -> np.ndarray:
        """Drop from N x L booleans each node whose child is also set."""
        return np.asarray(labels & ~self.children_sum(labels))

    def end_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """From the N x L probabilities that a path passes each node, those that it ends there."""
        return np.asarray((probabilities - self.children_sum(probabilities)).clip(0, 1))


@dataclass(frozen=True)
class Decoder:
    """Turns N x L scores between 0 and 1 into calibrated probabilities and labels.

    Attributes:
        tree: The L nodes.
        rule: The rule's name. It and the numbers below are described in
            `labelspace.evaluation.decisions.Decision`, which fits them.
        may_end: For a one-path rule, whether a path may end at each node.
        adjustment: What each node's logit gains for being rare.
    """

    tree: Tree
    rule: str
    may_end: np.ndarray
    adjustment: np.ndarray
    threshold: float
    sharpness: float
    shift: float
    other: int | None
    other_cutoff: float

    @property
    def one_path(self) -> bool:
        """Whether the rule gives each text exactly one path."""
        return self.rule in ONE_PATH_RULES

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Each node's log-odds, or with one path the log-probability that the path ends there.

        The latter comes from a walk down the tree. At a node, the walk moves to a child or stops,
        in proportion to their scores. The score of stopping is what the node has beyond its
        children. For scores that come from a softmax over paths, this gives that softmax back.
        """
        tree, scores = self.tree, scores.astype(np.float64)
        if not self.one_path:
            return logit(scores.clip(TINY, 1 - 1e-7))
        scores += TINY
        children = tree.children_sum(scores)
        stop = np.maximum(scores - children, TINY) * self.may_end + TINY**2
        log_total, log_reach, top = np.log(children + stop), np.log(scores), tree.levels[0]
        log_reach[:, top] -= np.log(scores[:, top].sum(1, keepdims=True))
        for nodes in tree.levels[1:]:
            log_reach[:, nodes] += (log_reach - log_total)[:, tree.parents[nodes]]
        return np.where(self.may_end, log_reach + np.log(stop) - log_total, -np.inf)

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        """The probability that the path ends at each node, or else each node's own probability."""
        if not self.one_path:
            return sigmoid(self.sharpness * logits + self.shift)
        ends = softmax(self.sharpness * (logits + self.adjustment))
        if self.other_cutoff:
            ends[:, self.other] = ends[:, self.other].clip(min=self.other_cutoff)
            ends /= ends.sum(1, keepdims=True)
        return ends

    def chosen(self, logits: np.ndarray) -> np.ndarray:
        """The nodes that the rule picks, as N x L booleans. Their ancestors are not added."""
        adjusted = logits + self.adjustment
        if self.one_path:
            return _highest(self.calibrated(logits) if self.other_cutoff else adjusted)
        above = np.asarray(adjusted > logit(self.threshold))
        if self.other_cutoff:
            nothing_fits = ~above.any(1) & (self.calibrated(logits).max(1) < self.other_cutoff)
            above[nothing_fits, self.other] = True
        if self.rule == "nonempty":
            unlabelled = np.flatnonzero(~above.any(1))
            above[unlabelled, logits[unlabelled].argmax(1)] = True
        return above

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The N x L calibrated probabilities that a text has each node, in float32."""
        return _of_nodes(self.calibrated(self.logits(scores)), self.tree, self.one_path)


def _highest(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.argmax(1)[:, None] == np.arange(values.shape[1]))


def _of_nodes(calibrated: np.ndarray, tree: Tree, one_path: bool) -> np.ndarray:
    probabilities = tree.with_descendants(calibrated) if one_path else calibrated
    return np.asarray(probabilities.clip(0, 1), dtype=np.float32)


def confidence(
    probabilities: np.ndarray, labels: np.ndarray, tree: Tree, one_path: bool
) -> np.ndarray:
    """The probability of the predicted path, or the lowest probability of the predicted labels.

    Args:
        probabilities: N x L probabilities of the nodes.
        labels: N x L predicted nodes, ancestors included.
        tree: The L nodes.
        one_path: Whether each text has exactly one path.

    Returns:
        N numbers from 0 to 1. A text with no predicted label gets 1 minus its highest probability.
    """
    if one_path:
        probabilities, labels = tree.end_probabilities(probabilities), tree.specific(labels)
    lowest = np.where(labels, probabilities, 1).min(1)
    return np.asarray(np.where(labels.any(1), lowest, 1 - probabilities.max(1)))


class AnswerOptions(NamedTuple):
    """What the answers hold.

    Attributes:
        top_k: The number of predictions per text, at most one per label seen in training.
        min_confidence: A prediction whose confidence is below this is left empty.
        precision: Give each label only as far as the held-out texts show this precision.
        explain: Whether to add the words that mattered most.
    """

    top_k: int = 1
    min_confidence: float = 0
    precision: float | None = None
    explain: bool = False

    def check(self) -> None:
        """Raise a `ValueError` for an option that is out of its range."""
        if not isinstance(self.top_k, int | np.integer) or self.top_k < 1:
            raise ValueError(f"top_k is {self.top_k!r}. Give a whole number of at least 1.")
        if not 0 <= self.min_confidence <= 1:
            raise ValueError(f"min_confidence is {self.min_confidence:g}. Give one from 0 to 1.")
        if self.precision is not None and not 0 < self.precision < 1:
            raise ValueError(
                f"The precision is {self.precision:g}. Give a share below 1, such as 0.95."
            )


class Wording(NamedTuple):
    """The M labels in which answers are given, and how they are written.

    They are the model's own, unless a label map has renamed or merged some.

    Attributes:
        paths: Each label's path, from the top level down.
        parents: Each label's parent, or -1.
        candidates: The labels that ended some training text's path, and so can be runners-up.
        path_sep: Joins the levels of a path.
        label_sep: Joins the labels of an answer. With None, they are given as a list.
        level_columns: The name of each level's column, if the levels were read from columns.
        empty_level: The name that stands in a path for a level which was left empty.
        merged: With a label map, some of the model's nodes and the label that each counts for.
    """

    paths: Sequence[Sequence[str]]
    parents: Sequence[int]
    candidates: Sequence[int]
    path_sep: str
    label_sep: str | None
    level_columns: Sequence[str]
    empty_level: str
    merged: tuple[Sequence[int], Sequence[int]] | None = None

    def name(self, node: int) -> str:
        return self.path_sep.join(self.paths[node])

    def joined(self, names: list[str]) -> str | list[str]:
        return names if self.label_sep is None else self.label_sep.join(names)

    def cell(self, nodes: Sequence[int] | np.ndarray) -> str | list[str]:
        """An answer, from its most specific labels."""
        return self.joined([self.name(node) for node in nodes])

    def level_cell(self, nodes: np.ndarray, level: int) -> str | list[str] | None:
        """What an answer says about one level, counted from 0."""
        named = (self.paths[node][level] for node in nodes if level < len(self.paths[node]))
        names = [name for name in dict.fromkeys(named) if name != self.empty_level]
        return self.joined(names) if names else None


class Answers:
    """Makes the columns that `labelspace predict` adds.

    Args:
        decoder: The model's decision rule.
        wording: The M labels of the answers.
        scorer: The model.
        word_pattern: A compiled regular expression that finds the words of a text.
    """

    def __init__(
        self, decoder: Decoder, wording: Wording, scorer: Scorer, word_pattern: Any
    ) -> None:
        self.decoder, self.wording, self.tree = decoder, wording, Tree(wording.parents)
        self.scorer, self.word_pattern, self.one_path = scorer, word_pattern, decoder.one_path

    def _merged(self, values: np.ndarray) -> np.ndarray:
        """N x L values as N x M. Labels that exclude each other add up. Others give the highest."""
        if self.wording.merged is None:
            return values
        old, new = map(np.asarray, self.wording.merged)
        merged = np.zeros((len(values), len(self.tree)), values.dtype)
        (np.add if self.one_path else np.maximum).at(merged.T, new, values.T[old])
        return merged

    def relabel(self, calibrated: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn the decoder's N x L results into what `decode` gives."""
        calibrated = self._merged(calibrated)
        if self.wording.merged and self.one_path:
            chosen = _highest(calibrated)
        elif self.wording.merged:
            own = self.decoder.tree
            chosen = self._merged(own.specific(own.with_descendants(chosen)))
        return self.tree.with_descendants(chosen), _of_nodes(calibrated, self.tree, self.one_path)

    def decode(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From N x L scores, the N x M predicted labels with ancestors, and N x M probabilities."""
        logits = self.decoder.logits(scores)
        return self.relabel(self.decoder.calibrated(logits), self.decoder.chosen(logits))

    def columns(self, options: AnswerOptions) -> dict[str, str]:
        """Each column's name, and what it holds: `labels`, `number` or `text`."""
        ranks = range(2, min(options.top_k, len(self.wording.candidates)) + 1)
        kinds = {"prediction": "labels", "confidence": "number"}
        if options.precision is not None or options.min_confidence:
            kinds["best_guess"] = "labels"
        for name in self.wording.level_columns:
            # The columns of a file without a header are called 1, 2 and so on, as the ranks are.
            is_taken = name in map(str, ranks)
            kinds[f"prediction_{'column_' * is_taken}{name}"] = "labels"
        for rank in ranks:
            kinds |= {f"prediction_{rank}": "text", f"confidence_{rank}": "number"}
        return kinds | ({"key_words": "text"} if options.explain else {})

    def rows(
        self,
        texts: Sequence[str],
        options: AnswerOptions,
        cutoffs: np.ndarray | None = None,
        scorer: Scorer | None = None,
    ) -> list[dict[str, Any]]:
        """Answer texts. All the cells of an empty text are None.

        Args:
            texts: The texts.
            options: What the answers hold.
            cutoffs: For `options.precision`, the probability that each of the M labels needs,
                followed by the one that the answer "no label" needs.
            scorer: Scores these texts in place of the model, which still scores for key words.
        """
        columns, given = self.columns(options), [text for text in texts if text]
        answers = (
            cells
            for chunk in self._chunks(given)
            for cells in self._cells(chunk, (scorer or self.scorer)(chunk), options, cutoffs)
        )
        return [
            dict(zip(columns, next(answers), strict=True)) if text else dict.fromkeys(columns)
            for text in texts
        ]

    def _chunks(self, texts: Sequence[str]) -> Iterator[Sequence[str]]:
        size = max(1, MAX_SCORES_AT_ONCE // len(self.decoder.tree))
        return (texts[start : start + size] for start in range(0, len(texts), size))

    def _cells(
        self,
        texts: Sequence[str],
        scores: np.ndarray,
        options: AnswerOptions,
        cutoffs: np.ndarray | None,
    ) -> Iterator[list[Any]]:
        wording, (labels, probabilities) = self.wording, self.decode(scores)
        kept, is_answered, confidences = self._sure_part(labels, probabilities, cutoffs)
        best, given = self.tree.specific(labels), self.tree.specific(kept)
        runners_up = self._runners_up(labels, probabilities, options)
        words = self.key_words(texts, best) if options.explain else []
        for row in range(len(texts)):
            nodes, rounded = np.flatnonzero(given[row]), round(float(confidences[row]), 6)
            is_given = is_answered[row] and rounded >= options.min_confidence
            cells: list[Any] = [wording.cell(nodes) if is_given else None, rounded]
            if options.precision is not None or options.min_confidence:
                cells.append(wording.cell(np.flatnonzero(best[row])))
            for level in range(len(wording.level_columns)):
                cells.append(wording.level_cell(nodes, level) if is_given else None)
            yield [*cells, *next(runners_up), *([", ".join(words[row])] if words else [])]

    def _sure_part(
        self, labels: np.ndarray, probabilities: np.ndarray, cutoffs: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels that reach their cut-offs, whether they make an answer, and its confidence.

        A path gets shorter before it is given up. A withheld answer keeps its own confidence.
        """
        of_whole = confidence(probabilities, labels, self.tree, self.one_path)
        if cutoffs is None:
            return labels, np.ones(len(labels), bool), of_whole
        kept = self.tree.with_descendants(labels & (probabilities >= cutoffs[:-1]))
        is_answered = np.where(labels.any(1), kept.any(1), of_whole >= cutoffs[-1])
        of_kept = confidence(probabilities, self.tree.specific(kept), self.tree, one_path=False)
        is_shortened = kept.any(1) & (kept != labels).any(1)
        return kept, is_answered, np.where(is_shortened, of_kept, of_whole)

    def _runners_up(
        self, labels: np.ndarray, probabilities: np.ndarray, options: AnswerOptions
    ) -> Iterator[list[Any]]:
        """Yield each text's most probable other labels, each followed by its probability."""
        candidates = np.asarray(self.wording.candidates)
        wanted = min(options.top_k, len(candidates)) - 1
        if self.one_path and wanted:
            labels = self.tree.specific(labels)
            probabilities = self.tree.end_probabilities(probabilities)
        for row in range(len(labels)):
            cells: list[Any] = []
            if wanted:
                nodes = candidates[~labels[row, candidates]]
                for node in nodes[np.argsort(-probabilities[row, nodes], kind="stable")[:wanted]]:
                    rounded = round(float(probabilities[row, node]), 6)
                    is_given = rounded >= options.min_confidence
                    cells += [self.wording.name(node) if is_given else None, rounded]
            yield cells + [None] * (2 * wanted - len(cells))

    def key_words(self, texts: Sequence[str], nodes: np.ndarray) -> list[list[str]]:
        """Find the words without which the probability of some labels falls most.

        Each word is left out in turn and the text is scored again, which works for every method.

        Args:
            texts: N texts.
            nodes: N x M booleans: the labels to explain, without their ancestors.

        Returns:
            Up to `KEY_WORDS` words of each text, as it writes them, the most important first.
        """
        texts = [with_cells(text[:MAX_CHARACTERS_EXPLAINED], cells_of(text)) for text in texts]
        spellings: list[dict[str, str]] = [{} for _ in texts]
        for spelling, text in zip(spellings, texts, strict=True):
            for word in self.word_pattern.findall(text):
                if word.casefold() not in STOP_WORDS:
                    spelling.setdefault(word.casefold(), word)
        left = {row: list(each) for row, each in enumerate(spellings) if each and nodes[row].any()}

        while groups := {
            row: [list(part) for part in np.array_split(np.array(words, object), WORD_GROUPS)]
            for row, words in left.items()
            if len(words) > MAX_WORDS_TRIED_ALONE
        }:
            for row, effects in self._effects(texts, nodes, groups):
                strongest = np.argsort(-effects, kind="stable")[:WORD_GROUPS_KEPT]
                left[row] = [word for group in strongest for word in groups[row][group]]

        found: list[list[str]] = [[] for _ in texts]
        alone = {row: [[word] for word in words] for row, words in left.items()}
        for row, effects in self._effects(texts, nodes, alone):
            strongest = np.argsort(-effects, kind="stable")[:KEY_WORDS]
            helpful = strongest[effects[strongest] > MIN_EFFECT]
            found[row] = [spellings[row][left[row][place]] for place in helpful]
        return found

    def without_words(self, text: str, words: Collection[str]) -> str:
        """Remove every occurrence of these case-folded words."""
        rest = self.word_pattern.sub(lambda m: "" if m[0].casefold() in words else m[0], text)
        return with_cells(str(rest), cells_of(text))

    def _effects(
        self, texts: Sequence[str], nodes: np.ndarray, groups: dict[int, list[list[str]]]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each text's row, and how far its log-odds fall without each group of its words."""
        trials = [(row, set(group)) for row, each in groups.items() for group in [[], *each]]
        shortened = [self.without_words(texts[row], words) for row, words in trials]
        probabilities = (
            each
            for scores in map(self.scorer, self._chunks(shortened))
            for each in self._merged(self.decoder.calibrated(self.decoder.logits(scores)))
        )
        for row, each in groups.items():
            of_nodes = np.array([next(probabilities)[nodes[row]] for _ in range(1 + len(each))])
            log_odds = logit(of_nodes.clip(1e-300, 1 - 1e-15)).sum(1)
            yield row, log_odds[0] - log_odds[1:]

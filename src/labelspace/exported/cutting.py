"""Shortening a long text before it is tokenised, without changing the tokens that are kept."""

from collections.abc import Callable, Sequence

CHARACTERS_PER_TOKEN = 8
"""The first guess. A text with longer tokens is read further."""
CONTEXT = 512
"""A token does not depend on characters this far beyond it. WordPiece looks at 100."""


def leading_text(text: str, tokenize: Callable[[str], Sequence[object]], limit: int) -> str:
    """A short text whose first `limit` tokens are those of `text`.

    The text is read block by block, until there are enough tokens and a further block changes none
    of them. A block that gives no token, such as a long run of spaces, is dropped but for its end.

    Args:
        text: A text of any length.
        tokenize: Splits a text into words or token ids.
        limit: How many tokens will be kept.

    >>> len(leading_text("word " * 1_000_000, str.split, 10))
    592
    """
    size = CHARACTERS_PER_TOKEN * limit + CONTEXT
    if len(text) <= 4 * size:  # Cutting it would take longer than tokenising it.
        return text
    kept, tail, start = text[:size], "", size
    tokens = tokenize(kept)[:limit]
    while block := text[start : start + len(kept)]:
        start += len(block)
        whole, end = kept + tail + block, block[-CONTEXT:]
        longer = tokenize(whole)[:limit]
        if longer == tokens and len(tokens) == limit:
            break
        # The added letter shows whether the dropped part would have ended a word.
        if longer == tokens and tokenize(whole + "a") == tokenize(kept + end + "a"):
            tail = end
        else:
            kept, tail, tokens = whole, "", longer
    return kept + tail

"""Splitting text into words, for the word-level featurizers."""

import re
import unicodedata
from collections.abc import Set

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ANY_SCRIPT = regex.compile(
    rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|\p{{Emoji_Presentation}}", regex.V1
)
_ASCII = re.compile(r"[a-z0-9]+")
_ENGLISH = re.compile(r"[a-z0-9'`]+")
_CLITIC = re.compile(r"('s|'ve|n't|'re|'d|'ll)")


def words(text: str) -> list[str]:
    """Lower-case words of any script. In scripts without spaces, each character is a word."""
    if text.isascii():
        return _ASCII.findall(text.lower())
    return _ANY_SCRIPT.findall(unicodedata.normalize("NFKC", text).lower())


def english_words(text: str, stopwords: Set[str]) -> list[str]:
    """HiAGM's cleaning: ASCII words, clitics split off, no stop words or single characters."""
    found = _ENGLISH.findall(_CLITIC.sub(r" \1", text.lower()))
    return [word for word in found if len(word) > 1 and word not in stopwords]

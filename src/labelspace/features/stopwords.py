"""Stop-word lists."""

import unicodedata
import zipfile

from labelspace.datasets.resources import Need, Resources
from labelspace.errors import InputError


def read_stopwords(name: str, resources: Resources) -> list[str]:
    """Read a list of stop words, sorted and in the form in which texts are split.

    Args:
        name: `none`, `sklearn`, `nltk`, or a UTF-8 file with one word per line.
        resources: Where NLTK's archive or that file lies.

    >>> from pathlib import Path
    >>> _ = Path("mine.txt").write_text("The\\nand\\n")
    >>> read_stopwords("mine.txt", Resources(Path()))
    ['and', 'the']
    """
    if name == "none":
        return []
    if name == "sklearn":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return sorted(ENGLISH_STOP_WORDS)
    path = resources.path(Need("stopwords", name))
    source = zipfile.Path(path, "stopwords/english") if name == "nltk" else path
    cure = "Save it as UTF-8 text, with one stop word per line."
    try:
        text = source.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = 1 + error.object.count(b"\n", 0, error.start)
        raise InputError(f"{path}, line {line}: this is not UTF-8. {cure}") from error
    if "\0" in text:
        raise InputError(f"{path} holds null bytes, as UTF-16 and binary files do. {cure}")
    text = unicodedata.normalize("NFKC", text).lower().replace("\ufe0f", "")
    return sorted(set(text.split()))

"""Stop-word lists."""

import zipfile

from labelspace.data.resources import Need, Resources


def read_stopwords(name: str, resources: Resources) -> list[str]:
    """The list called `none`, `sklearn` or `nltk`, or a file's, with one word a line."""
    if name == "none":
        return []
    if name == "sklearn":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return sorted(ENGLISH_STOP_WORDS)
    path = resources.path(Need("stopwords", name))
    source = zipfile.Path(path, "stopwords/english") if name == "nltk" else path
    return sorted(set(source.read_text(encoding="utf-8-sig").lower().split()))

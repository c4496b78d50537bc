"""The warning for texts that an encoder cannot tell apart, because it lacks their characters."""

import logging
from collections import Counter
from collections.abc import Sequence

from tokenizers import Tokenizer

from labelspace.errors import preview

UNKNOWN_TOKENS = ("[UNK]", "<unk>")
TEXTS_SAMPLED, CHARACTERS_READ, CHARACTERS_SHOWN = 1000, 1000, 12
MIN_SHARE = 0.1


def warn_of_unknown_characters(tokenizer: Tokenizer, texts: Sequence[str], encoder: str) -> None:
    """Warn if many texts have emoji or words of another script that all become one token."""
    unknown = set(map(tokenizer.token_to_id, UNKNOWN_TOKENS))
    sample = [text[:CHARACTERS_READ] for text in texts[:: 1 + len(texts) // TEXTS_SAMPLED]]
    spellings: Counter[str] = Counter()
    affected = 0
    for text, encoding in zip(sample, tokenizer.encode_batch(sample), strict=True):
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        lost = (text[start:end] for token, (start, end) in spans if token in unknown)
        found = [each[:CHARACTERS_SHOWN] for each in lost if not each.isascii()]
        spellings.update(found)
        affected += bool(found)
    if len(spellings) > 1 and affected >= MIN_SHARE * len(sample):
        logging.getLogger("labelspace").warning(
            "The encoder %s does not know some characters in %.0f%% of the training texts, such as "
            "%s, and reads them all as the same. If they matter, keep tfidf-linear among the "
            "methods, since it does read them, or choose another encoder.",
            encoder,
            100 * affected / len(sample),
            preview(spelling for spelling, _ in spellings.most_common(5)),
        )

"""A full-text index splits at spaces. Chinese, Japanese and Korean have none, so they are split into pairs."""

import re
import unicodedata

_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff]+")
_MOST_TERMS = 200


def spaced(text: str) -> str:
    def pairs(run: re.Match[str]) -> str:
        # Single characters too, since many are words.
        return " " + " ".join([*run[0], *(run[0][index : index + 2] for index in range(len(run[0]) - 1))]) + " "

    return _UNSPACED.sub(pairs, unicodedata.normalize("NFKC", text))


def any_word_of(query: str) -> str:
    """Each word is quoted, so nothing in a query is ever search syntax."""
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", spaced(query[:10_000]))))[:_MOST_TERMS]
    return " OR ".join(f'"{word}"' for word in words)

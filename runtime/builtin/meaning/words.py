"""The words that full-text search sees, in an index and in a query alike."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Final

_MARKS: Final = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_IDEOGRAPHS: Final = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED: Final = _IDEOGRAPHS + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\uac00-\ud7a3"
"""Scripts that put no space between words, or none before an ending."""

_LONGEST_QUERY: Final = 20_000
_FILLERS: Final = (
    "a about am an and any are as at be been but by can could did do does for from had has have how i if in "
    "is it its me my of on or our s should so t that the their them there these they this to us was we were "
    "what when where which who why will with would you your"
)


def indexed_words(text: str) -> list[str]:
    if text.isascii():
        return re.findall("[a-z0-9]+", text.lower())
    return list(_words(text))


def query_words(text: str) -> list[str]:
    """Each word once. None holds a quote, so `phrase` can make it plain text to FTS5."""
    words, fillers = dict.fromkeys(indexed_words(text[:_LONGEST_QUERY])), set(_FILLERS.split())
    return [word for word in words if word not in fillers] or list(words)


def phrase(word: str) -> str:
    return f'"{word}"'


def _words(text: str) -> Iterator[str]:
    """Where nothing marks the ends of words, each pair of letters stands for one, as does each ideograph."""
    pieces, ideograph = _patterns()
    for run, word in pieces.findall(unicodedata.normalize("NFKC", text).casefold()):
        if len(run) < 2:
            yield run or word
        else:
            yield from map(str.__add__, run, run[1:])
            yield from ideograph.findall(run)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """They are slow to compile, and most text needs neither."""
    return re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_MARKS}])+)"), re.compile(
        f"[{_IDEOGRAPHS}]"
    )

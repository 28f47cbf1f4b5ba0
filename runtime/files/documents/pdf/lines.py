"""Words into lines, and a line into the phrases that wide gaps divide it into."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Final

from agentrun.runtime.files.documents.pdf.canvas import SPACE, Word

_WIDE_GAP: Final = 0.9
"""As a share of the font's size."""
_MARKER: Final = re.compile(r"[•◦▪‣●○■\u2013*-]|\(?(\d{1,3}(\.\d+)*|[a-zA-Z]|[ivx]+)[.)]|\d{1,2}(\.\d{1,2})*")
_RIGHT_TO_LEFT: Final = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LEFT_TO_RIGHT_RUN: Final = re.compile(r"[A-Za-zÀ-ɏ\d]+(?:(?:[.,:/@-]|(?<!\d) (?!\d))[A-Za-zÀ-ɏ\d]+)*")


@dataclass
class Line:
    """Phrases on one baseline, from left to right."""

    phrases: list[Word]

    @property
    def main(self) -> Word:
        return max(self.phrases, key=lambda phrase: len(phrase.text))

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)


def lines_of(words: Iterable[Word]) -> list[Line]:
    rows: list[list[Word]] = []
    anchor = None
    for word in sorted(words, key=lambda word: word.baseline):
        if anchor is None or word.baseline - anchor.baseline > 0.5 * min(word.size, 1.5 * anchor.size):
            rows.append([])
            anchor = word
        elif word.size > 1.1 * anchor.size:
            anchor = word  # The first was a superscript.
        rows[-1].append(word)
    return [Line(_phrases(sorted(row, key=lambda word: word.left))) for row in rows]


def _phrases(row: list[Word]) -> list[Word]:
    groups = [[row[0]]]
    for word in row[1:]:
        last = groups[-1][-1]
        if word.left - last.right > _WIDE_GAP * max(word.size, last.size):
            groups.append([])
        groups[-1].append(word)
    if len(groups) == 2 and _is_marker(groups[0], groups[1][0]):
        groups = [groups[0] + groups[1]]
    return [_joined(group) for group in groups]


def _is_marker(words: list[Word], following: Word) -> bool:
    """Whether the words are the bullet or the number of a list's item, a clause or a heading."""
    is_near = following.left - words[-1].right < 4 * following.size
    return (
        len(words) == 1
        and is_near
        and bool(_MARKER.fullmatch(words[0].text))
        and not following.text[0].isdigit()
    )


def _joined(words: list[Word]) -> Word:
    text = words[0].text
    for last, word in pairwise(words):
        if abs(word.left - last.right) > SPACE * min(word.size, last.size):
            text += " "
        elif word.text[:1].isdigit() and last.baseline - word.baseline > 0.15 * last.size:
            text += "^"  # 10 squared isn't 102.
        text += word.text
    sizes = Counter(word.size for word in words for _ in word.text)
    main = max(words, key=lambda word: sizes[word.size])
    return replace(main, text=_in_reading_order(text), left=words[0].left, right=max(w.right for w in words))


def _in_reading_order(text: str) -> str:
    """Hebrew and Arabic are found from left to right like the rest, and so backwards."""
    if not (letters := _RIGHT_TO_LEFT.findall(text)):
        return text
    if 2 * len(letters) < sum(map(str.isalpha, text)):
        letter = _RIGHT_TO_LEFT.pattern
        text = re.sub(f"{letter}+(?: {letter}+)*", lambda run: run[0][::-1], text)
    else:
        text = _LEFT_TO_RIGHT_RUN.sub(lambda run: run[0][::-1], text[::-1])
    return _RIGHT_TO_LEFT.sub(lambda shape: unicodedata.normalize("NFKC", shape[0]), text)

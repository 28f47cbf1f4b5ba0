"""What is drawn on a PDF's page: words, rules and pictures."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdffont import PDFFont, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFResourceManager
from pdfminer.utils import Matrix, Point, apply_matrix_pt

UNKNOWN: Final = "\ufffd"
SPACE: Final = 0.14
"""The narrowest gap between words, as a share of the font's size."""
_LIGATURES: Final = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SPELLINGS: Final = _LIGATURES | {0: UNKNOWN, 0xF0B7: "•", 0xF0A7: "•"}


@dataclass(slots=True)
class Word:
    """A word, placed as if the page were turned to read it. The baseline grows down the page."""

    text: str
    left: float
    right: float
    baseline: float
    size: float


def turned(point: Point, angle: int) -> Point:
    """A point of the page, in the frame of text that is written at an angle."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return point[0] * cos + point[1] * sin, point[0] * sin - point[1] * cos


class Canvas(PDFTextDevice):
    """The device that pdfminer draws one page on."""

    def __init__(self, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        self.words: dict[int, list[Word]] = defaultdict(list)
        """By their angle in degrees."""
        self.rules: list[tuple[Point, Point]] = []
        self.picture_area = 0.0
        self.curves = 0
        self.page_matrix: Matrix = (1, 0, 0, 1, 0, 0)
        self._open: tuple[int, Word] | None = None
        self._drawn: dict[tuple[str, int], list[Point]] = defaultdict(list)
        self._figures: list[Matrix | None] = []

    def begin_page(self, page: Any, ctm: Matrix) -> None:
        self.page_matrix = ctm

    def begin_figure(self, name: str, bbox: Any, matrix: Matrix) -> None:
        self._figures.append(self.ctm)

    def end_figure(self, name: str) -> None:
        self.ctm = self._figures.pop()  # pdfminer leaves the figure's in place.

    def render_image(self, name: str, stream: Any) -> None:
        a, b, c, d, _, _ = self.ctm or self.page_matrix
        self.picture_area += abs(a * d - b * c)

    def paint_path(
        self, graphicstate: Any, stroke: bool, fill: bool, evenodd: bool, path: Sequence[Any]
    ) -> None:
        start = last = (0.0, 0.0)
        for operator, *numbers in path:
            point = apply_matrix_pt(self.ctm or self.page_matrix, tuple(numbers[-2:])) if numbers else start
            if operator == "m":
                start = point
            elif operator in "lh":
                self.rules.append((last, point))
            else:
                self.curves += 1
            last = point

    def render_char(
        self, matrix: Matrix, font: PDFFont, fontsize: float, scaling: float, rise: float, cid: int, *_: Any
    ) -> float:
        advance = font.char_width(cid) * fontsize * scaling
        text = UNKNOWN
        with suppress(PDFUnicodeNotDefined):
            text = font.to_unichr(cid).translate(_SPELLINGS)
        a, b, c, d, _x, _y = matrix
        along = (-c, -d) if font.is_vertical() else (a * fontsize, b * fontsize)
        angle = round(math.degrees(math.atan2(along[1], along[0])) / 15) * 15 % 360
        left, baseline = turned(apply_matrix_pt(matrix, (0, rise)), angle)
        width = abs(advance) * math.hypot(a, b)
        size = abs(fontsize) * math.hypot(c, d)
        if not width / 20 < size > width / 4:
            size = 2 * width  # A Type 3 font has a scale of its own.
        self._add(angle, Word(text, left, left + width, baseline, size or 1))
        return advance

    def _add(self, angle: int, glyph: Word) -> None:
        """Glyphs join in the order that they are drawn, so texts that overlap stay apart."""
        if not glyph.text or self._is_repeat(glyph):
            return
        if glyph.text.isspace():
            self._open = None
        elif self._open and self._open[0] == angle and _continues(word := self._open[1], glyph):
            word.text += glyph.text
            word.right = max(word.right, glyph.right)
        else:
            self.words[angle].append(glyph)
            self._open = angle, glyph

    def _is_repeat(self, glyph: Word) -> bool:
        """Whether a glyph is drawn over itself, as some programs do for bold."""
        near, column = min(glyph.size / 10, (glyph.right - glyph.left) / 2, 1), round(glyph.left)
        for beside in (column, column - 1, column + 1):
            for left, baseline in self._drawn.get((glyph.text, beside), ()):
                if abs(baseline - glyph.baseline) < near and abs(left - glyph.left) < near:
                    return True
        self._drawn[glyph.text, column].append((glyph.left, glyph.baseline))
        return False


def _continues(word: Word, glyph: Word) -> bool:
    gap = (glyph.left - word.right) / glyph.size
    is_level = abs(glyph.baseline - word.baseline) < 0.15 * word.size
    return is_level and -0.8 < gap < SPACE

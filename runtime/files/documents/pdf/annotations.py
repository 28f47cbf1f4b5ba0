"""What people add to a PDF's page: the values of a form, typed text and comments."""

from collections.abc import Iterator
from typing import Any, Final

from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import PDFStream, dict_value, int_value, list_value, num_value, resolve1
from pdfminer.psparser import PSLiteral, literal_name
from pdfminer.utils import Matrix, apply_matrix_pt, decode_text

from agentrun.runtime.files.documents.markdown import one_line
from agentrun.runtime.files.documents.pdf.canvas import Word, turned

_HIDDEN: Final = 2
_PUSH_BUTTON: Final = 1 << 16
_SIZE: Final = 9.0
_MAX_PARENTS: Final = 32


def added_words(page: PDFPage, matrix: Matrix) -> Iterator[Word]:
    """Each addition as one word, on the first line of its box."""
    for annotation in map(dict_value, list_value(page.annots or [])):
        box = [num_value(number) for number in list_value(annotation.get("Rect", []))]
        if len(box) != 4 or int_value(annotation.get("F", 0)) & _HIDDEN:
            continue
        if text := one_line(_content(annotation)):
            corners = (turned(apply_matrix_pt(matrix, (x, y)), 0) for x, y in (box[:2], box[2:]))
            (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
            right = min(right, left + len(text) * _SIZE / 2)
            yield Word(text, left, right, min(bottom - 2, top + 1.5 * _SIZE), _SIZE)


def _content(annotation: dict[str, Any]) -> str:
    kind = _text(annotation.get("Subtype"))
    if kind != "Widget":
        text = "" if kind in ("Link", "Popup") else _text(annotation.get("Contents"))
        return f"[Comment: {text}]" if text.strip() and kind != "FreeText" else text
    if _text(_inherited(annotation, "FT")) != "Btn":
        return _text(_inherited(annotation, "V"))
    if int_value(_inherited(annotation, "Ff") or 0) & _PUSH_BUTTON:
        return ""
    return "☐" if _text(annotation.get("AS") or _inherited(annotation, "V")) in ("", "Off") else "☒"


def _inherited(field: dict[str, Any], key: str) -> Any:
    for _ in range(_MAX_PARENTS):
        if key in field or "Parent" not in field:
            break
        field = dict_value(field["Parent"])
    return field.get(key)


def _text(value: Any) -> str:
    match value := resolve1(value):
        case PDFStream():
            return _text(value.get_data())
        case bytes():
            return (
                value.decode("utf-8-sig", "replace")
                if value.startswith(b"\xef\xbb\xbf")
                else decode_text(value)
            )
        case PSLiteral():
            return literal_name(value)
        case list():
            return ", ".join(map(_text, value))
    return ""

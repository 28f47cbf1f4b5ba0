"""Names, literals and docstrings for generated Python. A plan's text goes through these, so none becomes code."""

import builtins
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Container, Mapping, Sequence
from typing import Final

from agentrun.schemas.values import Json

WIDTH: Final = 88
"""ruff's default."""
INDENT: Final = "    "
BUILTINS: Final = frozenset(vars(builtins))

_EASILY_MISREAD: Final = ("l", "I", "O")


def is_name(text: str) -> bool:
    """Whether Python takes it as a name, and leaves it as it is."""
    return (
        text.isidentifier()
        and not keyword.iskeyword(text)
        and not text.startswith("__")
        and text not in _EASILY_MISREAD
        and text == unicodedata.normalize("NFKC", text)
    )


def words_in(text: str) -> list[str]:
    letters = (char if f"a{char}".isidentifier() else " " for char in unicodedata.normalize("NFKC", text))
    return "".join(letters).replace("_", " ").split()


def snake_name(text: str, taken: Container[str], fallback: str) -> str:
    """The nearest name for a function or a parameter that isn't taken."""
    name = text if is_name(text) else "_".join(words_in(text)).lower()
    name = name if name.isidentifier() else f"{fallback}_{name}".rstrip("_")
    name = unicodedata.normalize("NFKC", name)
    while name in taken or not is_name(name):
        name += "_"
    return name


def class_name(text: str, taken: Container[str]) -> str:
    """The nearest name for a type that isn't taken."""
    stem = "".join(word[0].upper() + word[1:] for word in words_in(text))
    name = stem = unicodedata.normalize("NFKC", stem if stem.isidentifier() else f"Type{stem}")
    number = 1
    while name in taken or name in BUILTINS or not is_name(name):
        number += 1
        name = f"{stem}{number}"
    return name


def literal(value: Json) -> str:
    if isinstance(value, str):
        mark = "'" if value.count('"') > value.count("'") else '"'
        return mark + _escaped(value).replace(mark, f"\\{mark}") + mark
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    return repr(value).replace("e+", "e")


def _escaped(text: str) -> str:
    return "".join(char if char.isprintable() and char != "\\" else ascii(char)[1:-1] for char in text)


def bracketed(opening: str, items: Sequence[str], closing: str) -> list[str]:
    """The items on one line if they fit, and otherwise on a line each."""
    if len(line := f"{opening}{', '.join(items)}{closing}") <= WIDTH and "\n" not in line:
        return [line]
    return [opening, *(textwrap.indent(f"{item},", INDENT) for item in items), closing]


def docstring(text: str, indent: str = "", heading: str = "", notes: Mapping[str, str] = {}) -> list[str]:
    """The lines of a docstring, or none if it has nothing to say. `notes` are listed under `heading`."""
    lines = [line for paragraph in text.strip().splitlines() for line in _wrapped(paragraph, indent, "")]
    if notes:
        lines += ["", f"{heading}:"] if lines else [f"{heading}:"]
        for name, note in notes.items():
            lines += _wrapped(INDENT + " ".join(f"{name}: {note}".split()), indent, INDENT * 2)
    if not lines:
        return []
    lines[0] = '"""' + re.sub('^"', ' "', lines[0])
    lines = [f'{lines[0]}"""'] if len(lines) == 1 else [*lines, '"""']
    return [line and indent + line for line in lines]


def _wrapped(paragraph: str, indent: str, hanging: str) -> list[str]:
    text = re.sub('"(?=""|$)', r'\\"', _escaped(paragraph.expandtabs(4).rstrip()))
    width = WIDTH - len(indent) - len('""""""')
    # A word that was broken could end its line in the middle of an escape.
    return textwrap.wrap(
        text, width, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    ) or [""]

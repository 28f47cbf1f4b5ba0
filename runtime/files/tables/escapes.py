"""The `_x0007_` escapes, in which a workbook holds the characters that XML can't."""

import re
from typing import Final

# XML would read a carriage return as a line feed. The line feed after one is escaped for `unescape` to keep both.
_UNWRITABLE: Final = re.compile(r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|(?<=\r)\n|_(?=x[0-9A-Fa-f]{4})")
# Other codes are left, since openpyxl has already removed the `_x005F` that protects them in a shared string.
_ESCAPE: Final = re.compile(r"_x000D_(\n)|_x((?i:00[01][0-9A-F]|005F|FFF[EF]))_")


def escape(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape(text: str) -> str:
    """A cell's text. A line break as Excel saves it from Windows becomes a line feed, as in a text file."""
    return _ESCAPE.sub(lambda found: found[1] or chr(int(found[2], 16)), text)

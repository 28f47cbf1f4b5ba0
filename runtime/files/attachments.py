"""Images and PDFs as values of the `file` schema, which are `data:` URLs."""

import base64
import re
from pathlib import Path

from agentrun.runtime.files.text import read_bytes, reading
from agentrun.schemas.values import MAX_VALUE_BYTES

# Providers refuse a file whose stated type is wrong, and names often lie, so the content decides.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/heic": rb"\0\0..ftyp(?:hei[cx]|mif1)",
    "image/avif": rb"\0\0..ftypavif",
    "application/pdf": rb"\s*%PDF-",
}


def data_url(path: Path) -> str | None:
    """The file as a `data:` URL, or None unless it is an image or a PDF. Raises PlanError."""
    with reading(path):
        if path.exists() and not (path.is_file() or path.is_dir()):
            return None  # Looking at the start of a pipe would use it up.
        with path.open("rb") as file:
            media_type = media_type_of(file.read(32))
    return media_type and to_data_url(read_bytes(path, MAX_VALUE_BYTES // 4 * 3), media_type)


def media_type_of(data: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def to_data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def from_data_url(text: str) -> bytes | None:
    """The bytes of a base64 `data:` URL, or None for any other text."""
    if not (start := re.match(r"data:[\w.+/-]+;base64,", text)):
        return None
    try:
        return base64.b64decode(text[start.end() :], validate=True)
    except ValueError:
        return None

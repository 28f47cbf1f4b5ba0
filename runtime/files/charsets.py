"""A page's or a response's bytes as text, in the encoding that a browser would choose."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Final

import webencodings  # type: ignore[import-untyped]

from agentrun.runtime.files.text import AS_WINDOWS, BOM, decode, encoding_of, with_line_feeds

_MARKS: Final = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_HEAD: Final = 32_768
"""The bytes that are searched. The standard asks for 1,024, but browsers also obey a later `<meta>`."""
_XML_DECLARATION: Final = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_CHARSET: Final = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_HTML: Final = ("", "text/html", "application/xhtml+xml")


def decode_response(data: bytes, media_type: str, charset: str | None) -> str:
    """A byte order mark decides, then the header's `charset`, then the document, and last the bytes."""
    codec = None if data.startswith(_MARKS) else _codec_for(charset) or _declared_in(data, media_type)
    if codec and codec not in ("utf-8", "cp1252"):
        return data.decode(codec, "replace")
    with suppress(UnicodeError):
        return data.decode(codec or encoding_of(data)).removeprefix(BOM)
    # Many a server says UTF-8 of whatever it has.
    return data.decode(codec if codec == "cp1252" else encoding_of(data), AS_WINDOWS).removeprefix(BOM)


def decode_page(data: bytes) -> str:
    """A saved page's text, whose lines end in a line feed."""
    codec = None if data.startswith(_MARKS) else _declared_in(data, "text/html")
    if not codec or codec in (
        "utf-8",
        "cp1252",
    ):  # Pages claim these whatever they hold, so the bytes decide.
        return decode(data)
    return with_line_feeds(data.decode(codec, "replace"))


def _codec_for(label: str | None) -> str | None:
    """Python's codec for a label. On the web, `latin1` means Windows-1252, `gb2312` means GB18030, and so on."""
    if not label or label.lower() in ("ascii", "us-ascii"):  # It says nothing of the other bytes.
        return None
    if (known := webencodings.lookup(label)) and known.name not in ("replacement", "x-user-defined"):
        return "gb18030" if known.name == "gbk" else str(known.codec_info.name)
    with suppress(LookupError, ValueError):
        b"\xff".decode(label, "replace")  # Python also has codecs that aren't for text, such as base64.
        return codecs.lookup(label).name
    return None


def _declared_in(data: bytes, media_type: str) -> str | None:
    codec = next(filter(None, map(_codec_for, _labels_in(data[:_HEAD], media_type))), None)
    # What could be read as ASCII to find the label isn't in UTF-16 or UTF-32.
    return "utf-8" if codec and codec.startswith(("utf-16", "utf-32")) else codec


def _labels_in(head: bytes, media_type: str) -> Iterator[str]:
    if media_type in _HTML and (media_type or head.lstrip().startswith(b"<")):
        tags = _MetaTags()
        with suppress(AssertionError):  # It is how the parser refuses a section such as `<![x`.
            tags.feed(head.decode("latin-1"))
        yield from tags.labels
    if (media_type in _HTML or media_type.endswith("xml")) and (found := _XML_DECLARATION.match(head)):
        yield found[1].decode()


class _MetaTags(HTMLParser):
    """A parser that collects the encodings that a page's `<meta>` tags name."""

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs} if tag == "meta" else {}
        is_content_type = given.get("http-equiv", "").lower() == "content-type"
        if "charset" in given:
            self.labels.append(given["charset"])
        elif is_content_type and (found := _CHARSET.search(given.get("content", ""))):
            self.labels.append(found[1])

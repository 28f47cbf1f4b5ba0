"""Telling a document's format, and choosing its reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, Literal

from agentrun.runtime.files.attachments import media_type_of
from agentrun.runtime.files.documents.page import Page
from agentrun.runtime.files.text import decode, file_error, read_bytes, reading, refuse_binary
from agentrun.runtime.support.extras import needs_extra
from agentrun.schemas.errors import PlanError

_Format = Literal["pdf", "office", "old office", "rtf", "html", "text"]

_HEAD: Final = 1024
_COMPOUND_FILE: Final = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OFFICE: Final = (".docx", ".docm", ".dotx", ".dotm", ".pptx", ".pptm", ".ppsx", ".ppsm", ".potx", ".potm")
_OLD_OFFICE: Final = (".doc", ".dot", ".ppt", ".pps", ".pot")
_HTML: Final = (".html", ".htm", ".xhtml")
_HTML_START: Final = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)[\s>]", re.IGNORECASE)
_SAVE_AGAIN: Final = "save it as `.docx`, `.pptx` or PDF"


def is_rich(file: Path) -> bool:
    """Whether a file is a PDF, Word, PowerPoint or HTML file, by its name and its first bytes."""
    try:
        head = _head_of(file) if file.is_file() else b""
    except OSError:
        head = b""
    return _format_of(file, head) != "text"


def read_pages(file: Path, name: str) -> list[Page]:
    """A document's pages as Markdown. Raises PlanError, which calls the file `name`."""
    with reading(file):
        head = _head_of(file)
    found = _format_of(file, head)
    if found == "text":
        return [Page(None, _plain_text(file, head, name))]
    if found == "rtf":
        raise file_error(name, "this is an RTF file, which can't be read", _SAVE_AGAIN)
    if found == "old office":
        raise _old_or_locked(file, name)
    if not head and found != "html":
        raise file_error(name, "the file is empty", "copy or download it again")
    with _parsing(name):
        if found == "pdf":
            from agentrun.runtime.files.documents.pdf import read_pdf

            return read_pdf(file, name)
        if found == "office":
            from agentrun.runtime.files.documents.office import read_office

            return read_office(file, name)
        from agentrun.runtime.files.documents.html import read_html

        return [Page(None, read_html(read_bytes(file), name))]


def _head_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_HEAD)


def _format_of(file: Path, head: bytes) -> _Format:
    """Names often lie, so the content decides where it can."""
    suffix = file.suffix.lower()
    is_named_office = suffix in _OFFICE or suffix in _OLD_OFFICE
    if media_type_of(head) == "application/pdf":
        return "pdf"
    if head.startswith(_COMPOUND_FILE) and is_named_office:
        return "old office"
    if head.startswith(b"PK\3\4") and (is_named_office or suffix in ("", ".pdf")):
        return "office"
    if head.startswith(b"{\\rtf"):
        return "rtf"
    if suffix in _HTML or ((not suffix or suffix in _OLD_OFFICE) and _HTML_START.match(decode(head))):
        return "html"
    if suffix == ".pdf":
        return "pdf"
    return "office" if suffix in _OFFICE else "text"


def _plain_text(file: Path, head: bytes, name: str) -> str:
    if b"\0" in head and media_type_of(head):
        hint = "run OCR on it, or give it to a model as an attachment with `std.read_file`"
        raise file_error(name, "this is an image, with no text to read", hint)
    if file.suffix.lower() in (".xlsx", ".xlsm"):
        raise file_error(name, "this is a workbook", "read its rows with `std.read_file` and `parse: true`")
    if head.startswith((b"PK\3\4", _COMPOUND_FILE)):
        raise file_error(name, "this isn't a PDF, Word, PowerPoint, HTML or text file", _SAVE_AGAIN)
    text = decode(read_bytes(file))
    refuse_binary(text, name)
    return text


def _old_or_locked(file: Path, name: str) -> PlanError:
    """Office keeps both its old formats and encrypted new ones in a compound file."""
    if "EncryptedPackage".encode("utf-16-le") in read_bytes(file):
        return file_error(name, "the file is locked with a password", "save a copy without the password")
    return file_error(name, "this is Office's old `.doc` or `.ppt` format, which can't be read", _SAVE_AGAIN)


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    try:
        yield
    except PlanError:
        raise
    except ImportError:
        raise file_error(name, needs_extra("documents", "Reading this file")) from None
    except RecursionError:
        raise file_error(name, "the file's parts are nested too deeply", "print it to a PDF") from None
    except Exception as error:  # Damage shows as the error of whichever parser meets it.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        hint = "open it and save it again, or get another copy"
        raise file_error(name, f"the file is damaged: {cause}", hint) from None

"""Saying which pages are pictures, so that what they hold is never lost in silence."""

from collections.abc import Collection, Sequence

from agentrun.runtime.files.documents import markdown
from agentrun.runtime.files.documents.page import Page
from agentrun.runtime.files.text import file_error
from agentrun.schemas.errors import some_of


def report_scans(pages: list[Page], scans: Collection[int], name: str, unit: str = "page") -> list[Page]:
    """The pages, with a note in each that is a scan. Raises PlanError if there are scans and no text at all."""
    if not scans:
        return pages
    if not any(markdown.has_text(page.text) for page in pages):
        hint = "run OCR on it, as `ocrmypdf` does for a PDF, or give a PDF to a model with `std.read_file`"
        raise file_error(name, "the file is a scan or pictures, with no text to read", hint)
    note = f"[{unit.title()} {{}} is a scan or a picture. Any text in it was not read.]"
    return [
        Page(page.number, markdown.blocks([note.format(page.number), page.text]), unit)
        if page.number in scans
        else page
        for page in pages
    ]


def scan_warning(pages: Sequence[Page]) -> str | None:
    """What to tell the user of a document, if some of its pages are scans."""
    if not (scans := [page for page in pages if page.scan]):
        return None
    where = f"{scans[0].scan}{'s' if len(scans) > 1 else ''} {some_of(str(page.number) for page in scans)}"
    return f"a scan or a picture fills {where}, and text in it isn't read; run OCR first"

"""Saying which pages are pictures, so that what they hold is never lost in silence."""

import logging
from collections.abc import Collection

from agentrun.runtime.files.documents import markdown
from agentrun.runtime.files.documents.page import Page
from agentrun.runtime.files.text import file_error
from agentrun.schemas.errors import some_of

log = logging.getLogger("agentrun")


def report_scans(pages: list[Page], scans: Collection[int], name: str, unit: str = "page") -> list[Page]:
    """The pages, with a note in each that is a scan. Raises PlanError if there are scans and no text at all."""
    if not scans:
        return pages
    if not any(markdown.has_text(page.text) for page in pages):
        hint = "run OCR on it, as `ocrmypdf` does for a PDF, or give a PDF to a model with `std.read_file`"
        raise file_error(name, "the file is a scan or pictures, with no text to read", hint)
    where = f"{unit}{'s' if len(scans) > 1 else ''} {some_of(map(str, scans))}"
    log.warning("%s: a scan or a picture fills %s, and text in it isn't read; run OCR first", name, where)
    notes = {n: f"[{unit.title()} {n} is a scan or a picture. Any text in it was not read.]" for n in scans}
    return [
        Page(page.number, markdown.blocks([notes.get(page.number or 0, ""), page.text])) for page in pages
    ]

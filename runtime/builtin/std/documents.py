"""The Tool that reads documents."""

import logging

from agentrun.runtime.builtin.std.places import using_file

log = logging.getLogger("agentrun")


def read_document(path: str) -> str:
    """Read a PDF, Word, PowerPoint, HTML or text file in the working directory, as Markdown."""
    from agentrun.runtime.files.documents import read_pages, scan_warning

    with using_file(path, "read") as file:
        pages = read_pages(file, path)
    if warning := scan_warning(pages):
        log.warning("%s: %s", path, warning)
    return "\n\n".join(page.text for page in pages if page.text)

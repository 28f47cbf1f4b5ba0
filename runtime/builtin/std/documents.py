"""The Tool that reads documents."""

from agentrun.runtime.builtin.std.files import _using


def read_document(path: str) -> str:
    """Read a PDF, Word, PowerPoint, HTML or text file in the working directory, as Markdown."""
    from agentrun.runtime.files.documents import read_pages

    with _using(path, "read") as file:
        return "\n\n".join(page.text for page in read_pages(file, path) if page.text)

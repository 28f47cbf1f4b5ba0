"""What every reader gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    """A PDF's page, a slide, or the whole of a document that has no pages."""

    number: int | None
    """Counted from 1. None in a format with no pages."""
    text: str
    """Markdown."""
    scan: str | None = None
    """If a picture fills it, what its format calls it: `page` or `slide`."""

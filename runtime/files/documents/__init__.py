"""PDF, Word, PowerPoint, HTML and text files as Markdown. A format's libraries are imported on first use."""

from agentrun.runtime.files.documents.page import Page
from agentrun.runtime.files.documents.reader import is_rich, read_pages
from agentrun.runtime.files.documents.scans import scan_warning

__all__ = ["Page", "is_rich", "read_pages", "scan_warning"]

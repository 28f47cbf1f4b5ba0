"""A PDF as Markdown.

A PDF holds only glyphs and strokes at positions. `streams` opens it within a limit, `canvas` collects a page's words
and rules, `tables` takes the words in ruled cells, `layout` orders the rest, and `reader` finds the headings.
"""

from agentrun.runtime.files.documents.pdf.reader import read_pdf

__all__ = ["read_pdf"]

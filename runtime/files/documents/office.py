"""Telling a Word file from a PowerPoint file, by what its package holds."""

from pathlib import Path
from zipfile import ZipFile

from agentrun.runtime.files.documents.package import Package, Part, tag_of
from agentrun.runtime.files.documents.page import Page
from agentrun.runtime.files.documents.slides import read_slides
from agentrun.runtime.files.documents.word import read_word
from agentrun.runtime.files.text import file_error


def read_office(file: Path, name: str) -> list[Page]:
    with ZipFile(file) as archive:
        package = Package(archive, name)
        paths = [target for kind, target in package.relationships("").values() if kind == "officeDocument"]
        main = Part(package, paths[0]) if paths else None
        if main and tag_of(main.root) == "document":
            return [Page(None, read_word(main))]
        if main and tag_of(main.root) == "presentation":
            return read_slides(main)
    raise file_error(name, "this zip isn't a Word or PowerPoint file", "save it as `.docx`, `.pptx` or PDF")

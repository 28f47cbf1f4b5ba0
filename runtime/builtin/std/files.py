"""The file Tools."""

from pathlib import Path
from threading import Lock
from typing import Any

from agentrun.runtime.builtin.std.edits import replace_once
from agentrun.runtime.builtin.std.errors import FileError, TooLarge
from agentrun.runtime.builtin.std.places import Fence, in_working_folder, using_file
from agentrun.runtime.files.atomic import write_atomically
from agentrun.runtime.files.attachments import data_url, from_data_url
from agentrun.runtime.files.globs import files_matching, split_pattern
from agentrun.runtime.files.tables.xlsx import is_xlsx
from agentrun.runtime.files.text import read_bytes, read_text, spell_size
from agentrun.schemas.values import MAX_VALUE_BYTES

_TEXT_SUFFIXES = ("", ".txt", ".md", ".html", ".css", ".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv")

# A plan's Calls run at once, and two edits of one file must not start from the same content.
_editing = Lock()


def read_file(path: str, parse: bool = False) -> Any:
    """Read a file in the working directory, as text. An image or a PDF comes back as an attachment.

    With `parse: true`, a JSON, YAML or CSV file comes back as data.
    """
    with using_file(path, "read") as file:
        if url := data_url(file):
            return url
        if not parse:
            return read_text(file)
        from agentrun.runtime.files.formats import read_data

        if file.stat().st_size > MAX_VALUE_BYTES:
            raise TooLarge(f"{path} is larger than the limit of {spell_size(MAX_VALUE_BYTES)}")
        return read_data(file, path)


def write_file(path: str, content: Any) -> str:
    """Create or replace a file in the working directory, and give its path. Missing folders are made.

    Text is written as it is. Data is written in the extension's format: .json, .jsonl, .yaml, .csv, .tsv or .xlsx.
    """
    with using_file(path, "written") as file:
        if path.endswith(("/", "\\")):
            raise FileError(f"{path} names a folder: add the file's name")
        write_atomically(file, _encode(content, path))
    return path


def edit_file(path: str, old: str, new: str) -> str:
    """Replace the text `old` with `new` in a file, and give its path. `old` must occur exactly once."""
    with _editing, using_file(path, "edited") as file:
        write_atomically(file, replace_once(read_bytes(file), old, new, path))
    return path


def list_files(glob: str = "**/*") -> list[str]:
    """List the sorted paths of the working directory's files that match a pattern, such as `docs/**/*.md`.

    `*` matches within a name, and `**` any depth of folders. Hidden names match only an explicit dot.
    """
    fence = Fence()
    fence.resolve(str(split_pattern(glob)[0]))
    return list(filter(fence.allows, files_matching(glob, in_working_folder("."))))


def _encode(content: Any, path: str) -> bytes:
    if isinstance(content, str):
        attachment = None if Path(path).suffix.lower() in _TEXT_SUFFIXES else from_data_url(content)
        if attachment is not None:
            return attachment
        if not is_xlsx(path):
            return content.encode()
    from agentrun.runtime.files.formats import encode_data

    return encode_data(content, path)

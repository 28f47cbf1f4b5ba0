"""Reading values from the command line, by their schema."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final

from agentrun.runtime.cli import streams
from agentrun.runtime.files.attachments import data_url
from agentrun.runtime.files.tables.cells import read_cell
from agentrun.runtime.files.text import decode, read_text, refuse_binary, spell_size
from agentrun.runtime.files.yaml import Document, parse_yaml, read_yaml
from agentrun.schemas.definitions import definitions_of, resolve
from agentrun.schemas.errors import Mistake, PlanError, Problem, some_of
from agentrun.schemas.shapes import describe_type, keys_of, schema_at, types_of
from agentrun.schemas.values import (
    MAX_VALUE_BYTES,
    MISSING,
    DataPath,
    Json,
    JsonObject,
    merge,
    nest,
    overlap,
    quote,
    to_text,
    value_at,
)

_AS_PAIR: Final = "write `-i key=value`, and quote a value that has spaces"
_FOR_TEXT: Final = "write `key: value` lines; to give a file's text as one value, use `-i key=@FILE`"

Check = Callable[[JsonObject], list[Mistake]]


class GivenInput:
    """A run's input from the command line: the file of `--input`, with each `-i` merged over it."""

    def __init__(
        self, pairs: Sequence[str], file: str | None, schema: Json, check: Check = lambda value: []
    ) -> None:
        """Raises PlanError if a value can't be read, together with what `check` finds wrong in the others."""
        self._document, self._schema = _read_document(file) if file is not None else Document({}), schema
        self._flags, unread = _read_each(pairs, schema)
        named = [file if file != "-" else None, *(_file_in(pair.partition("=")[2]) for pair in pairs)]
        self.files = [Path(name) for name in named if name]
        """The files that the input was read from."""
        written = {} if self._document.value is None else self._document.value
        if not isinstance(written, dict):
            is_list = isinstance(written, list)
            hint = "to run the plan for each item, use --each" if is_list else _FOR_TEXT
            mistake = Mistake(f"the input must be a mapping, not {quote(written)}", hint)
            raise PlanError(self._document.problem(mistake), *(problem for _, problem in unread))
        self.value: JsonObject = merge(written, self._flags)
        if unread:
            paths = [path for path, _ in unread if path]
            others = [
                mistake
                for mistake in check(self.value)
                if not any(overlap(path, _subject_of(mistake)) for path in paths)
            ]
            raise PlanError(*(problem for _, problem in unread), *map(self.locate, others))

    def locate(self, mistake: Mistake) -> Problem:
        if (path := _subject_of(mistake)) != tuple(map(str, mistake.at)):
            mistake = Mistake(mistake.message, self._how_to_give(path), mistake.at)
        if mistake.at and value_at(self._flags, mistake.at) is not MISSING:
            return Problem(mistake.message, mistake.hint, f"-i {mistake.at[0]}")
        if self._document.name:
            return self._document.problem(mistake)
        return Problem(mistake.message, mistake.hint)

    def _how_to_give(self, path: DataPath) -> str:
        if any(key.isdigit() for key in path[:-1]):  # -i can't reach into a list.
            return ""
        schema = schema_at(self._schema or {}, path)
        schema = resolve(schema, definitions_of(schema)) if isinstance(schema, dict) else {}
        value = "@FILE" if schema.get("format") == "data-url" else "…"
        types = describe_type(schema) if len(types_of(schema)) <= 2 and value == "…" else ""
        wanted = schema.get("description") or some_of(map(to_text, schema.get("enum", ()))) or types
        pair = f"{'.'.join(path)}={value}"
        return f"give it with `-i {quote(pair) if ' ' in pair else pair}`" + (
            f" ({wanted})" if wanted else ""
        )


def _subject_of(mistake: Mistake) -> DataPath:
    """The path that a mistake is about. For a missing key, that is one step below `mistake.at`."""
    return (*map(str, mistake.at), *(() if mistake.missing_key is None else [mistake.missing_key]))


def _read_document(file: str) -> Document:
    if file != "-":
        if "=" in file and not os.path.lexists(file):
            raise PlanError(Problem("this takes a file", f"for one value, write `-i {file}`", "--input"))
        if file.lstrip().startswith("{") and not os.path.lexists(file):
            raise PlanError(Problem("this takes a file", "pipe the text to `--input -`", "--input"))
        return read_yaml(Path(file), MAX_VALUE_BYTES)
    if sys.stdin.isatty():
        streams.tell("Type the input as JSON or YAML, and end it with Ctrl-D (on Windows, Ctrl-Z and Enter).")
    if len(data := sys.stdin.buffer.read(MAX_VALUE_BYTES + 1)) > MAX_VALUE_BYTES:
        raise PlanError(f"the input is larger than the limit of {spell_size(MAX_VALUE_BYTES)}")
    refuse_binary(text := decode(data), "<stdin>")
    return parse_yaml(text, "<stdin>")


def read_pairs(pairs: Sequence[str], schema: Json) -> JsonObject:
    """Read `KEY=VALUE` pairs as an object of the schema's types.

    A dotted key reaches inside an object, unless the schema has a property of that very name.
    """
    values, unread = _read_each(pairs, schema)
    if unread:
        raise PlanError(*(problem for _, problem in unread))
    return values


def _read_each(pairs: Sequence[str], schema: Json) -> tuple[JsonObject, list[tuple[DataPath, Problem]]]:
    values: JsonObject = {}
    unread: list[tuple[DataPath, Problem]] = []
    for pair in pairs:
        key, equals, text = pair.partition("=")
        key = as_typed(key).strip()
        path = (key,) if key in keys_of(schema) else tuple(key.split("."))
        if not equals or not key:
            hint = f"for a file of inputs, write `--input {pair}`" if os.path.lexists(pair) else _AS_PAIR
            unread.append((path, Problem(f"{quote(pair)} is not a key and a value", hint, "-i")))
            continue
        try:
            values = merge(values, nest(path, read_value(text, schema_at(schema or {}, path))))
        except Mistake as mistake:
            unread.append((path, Problem(mistake.message, mistake.hint, f"-i {key}")))
        except PlanError as error:
            unread += [(path, problem) for problem in error.problems]
    return values, unread


def as_typed(word: str) -> str:
    """A command-line word as text. Bytes that the locale can't decode are decoded as a file's would be."""
    return decode(os.fsencode(word)) if re.search("[\udc80-\udcff]", word) else word


def read_value(text: str, schema: Json) -> Json:
    """Read one value as the schema's type, or raise a Mistake. `@path` is a file's content, and `@@` a plain `@`."""
    schema = schema if isinstance(schema, dict) else {}
    if (path := _file_in(text)) is None:
        if is_attachment(schema) and not text.startswith("data:"):
            raise Mistake(f"this takes an image or a PDF, not {quote(text)}", "put @ before the file's name")
        return read_cell(as_typed(text[1:] if text.startswith("@@") else text), schema)
    try:
        return _read_file(path, schema)
    except PlanError as error:
        if os.path.lexists(path):
            raise
        hint = error.problems[0].hint or f"for text that starts with @, write @{text}"
        raise Mistake(f"there is no file {path}", hint) from None


def _file_in(text: str) -> Path | None:
    if text.startswith("@@") or text == "@" or not text.startswith("@"):
        return None
    return Path(text[1:]).expanduser() if text.startswith(("@~/", "@~\\")) else Path(text[1:])


def _read_file(path: Path, schema: JsonObject) -> Json:
    if url := data_url(path):
        return url
    if is_attachment(schema):
        raise Mistake(f"{path} is neither an image nor a PDF", "for its text, make the input a `string`")
    if "string" not in (types := types_of(schema)) and types & {"object", "array"}:
        return read_yaml(path, MAX_VALUE_BYTES).value
    return read_cell(read_text(path, MAX_VALUE_BYTES), schema)


def is_attachment(schema: JsonObject) -> bool:
    resolved = resolve(schema, definitions_of(schema))
    return isinstance(resolved, dict) and resolved.get("format") == "data-url"

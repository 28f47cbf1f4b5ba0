"""Reading values from the command line, by their schema."""

import sys
from collections.abc import Sequence
from pathlib import Path

from agentrun.runtime.files.attachments import data_url
from agentrun.runtime.files.cells import read_cell
from agentrun.runtime.files.text import decode, read_text, spell_size
from agentrun.runtime.files.yaml import Document, parse_yaml, read_yaml
from agentrun.schemas.definitions import definitions_of, resolve
from agentrun.schemas.errors import Mistake, PlanError, Problem
from agentrun.schemas.shapes import keys_of, schema_at, types_of
from agentrun.schemas.values import MAX_VALUE_BYTES, MISSING, Json, JsonObject, merge, nest, quote, value_at


class GivenInput:
    """`--input`, with each `-i` merged over it."""

    def __init__(self, pairs: Sequence[str], file: str | None, schema: Json) -> None:
        self._document = _read_document(file) if file else Document({})
        self._flags, self._schema = read_pairs(pairs, schema), schema
        written = {} if self._document.value is None else self._document.value
        if not isinstance(written, dict):
            hint = "to run the plan for each item, use --each" if isinstance(written, list) else ""
            raise PlanError(
                self._document.problem(Mistake(f"the input must be a mapping, not {quote(written)}", hint))
            )
        self.value: JsonObject = merge(written, self._flags)

    def locate(self, mistake: Mistake) -> Problem:
        if mistake.at and value_at(self._flags, mistake.at) is not MISSING:
            return Problem(mistake.message, mistake.hint, f"-i {mistake.at[0]}")
        if self._document.name:
            return self._document.problem(mistake)
        absent = next((key for key in keys_of(self._schema) if f"missing `{key}`" in mistake.message), None)
        return Problem(mistake.message, f"give it with `-i {absent}=…`" if absent else mistake.hint)


def _read_document(file: str) -> Document:
    if file != "-":
        return read_yaml(Path(file), MAX_VALUE_BYTES)
    if len(data := sys.stdin.buffer.read(MAX_VALUE_BYTES + 1)) > MAX_VALUE_BYTES:
        raise PlanError(f"the input is larger than the limit of {spell_size(MAX_VALUE_BYTES)}")
    return parse_yaml(decode(data), "<stdin>")


def read_pairs(pairs: Sequence[str], schema: Json) -> JsonObject:
    """A dotted key reaches inside an object, unless the schema has a property of that very name."""
    values: JsonObject = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals or not key:
            hint = "write `-i key=value`, and quote a value that has spaces"
            raise PlanError(Problem(f"{quote(pair)} is not a key and a value", hint, "-i"))
        path = (key,) if key in keys_of(schema) else tuple(key.split("."))
        try:
            values = merge(values, nest(path, read_value(text, schema_at(schema or {}, path))))
        except Mistake as mistake:
            raise PlanError(Problem(mistake.message, mistake.hint, f"-i {key}")) from None
    return values


def read_value(text: str, schema: Json) -> Json:
    """`@path` is a file's content, and `@@` a plain `@`. Raises a Mistake if it isn't of the schema's type."""
    schema = schema if isinstance(schema, dict) else {}
    if not _is_unicode(text):
        raise Mistake(
            "this isn't valid text in the terminal's encoding", "put it in a file, and write KEY=@FILE"
        )
    if text.startswith("@@") or text == "@" or not text.startswith("@"):
        return read_cell(text[1:] if text.startswith("@@") else text, schema)
    path = Path(text[1:]).expanduser()
    try:
        return _read_file(path, schema)
    except PlanError as error:
        if path.exists():
            raise
        hint = error.problems[0].hint or f"for text that starts with @, write @{text}"
        raise Mistake(f"there is no file {path}", hint) from None


def _read_file(path: Path, schema: JsonObject) -> Json:
    if url := data_url(path):
        return url
    if resolve(schema, definitions_of(schema)).get("format") == "data-url":
        raise Mistake(f"{path} is neither an image nor a PDF", "for its text, make the input a `string`")
    if "string" not in (types := types_of(schema)) and types & {"object", "array"}:
        return read_yaml(path, MAX_VALUE_BYTES).value
    return read_cell(read_text(path, MAX_VALUE_BYTES), schema)


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text

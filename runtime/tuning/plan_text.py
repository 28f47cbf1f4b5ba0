"""A plan's file, and the file that a candidate makes of it."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from agentrun.runtime.files.atomic import write_atomically
from agentrun.runtime.files.text import BOM, decode, encoding_of, read_bytes
from agentrun.runtime.files.yaml import MAX_PLAN_BYTES, parse_yaml
from agentrun.runtime.launch.needs import files_read
from agentrun.runtime.launch.plan_paths import moved
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.loading.versions import with_versions_as_written
from agentrun.runtime.tuning.candidates import Candidate
from agentrun.runtime.tuning.tools import plans_in_file
from agentrun.runtime.tuning.yaml_edit import with_key, with_value
from agentrun.schemas.errors import Mistake, PlanError, Problem
from agentrun.schemas.values import Json, JsonObject, Position, strings_in, value_at


class PlanText:
    """Loads candidates, and writes one to `target` with the plan's own layout, encoding and line endings."""

    def __init__(self, path: Path, bundle: PlanBundle, target: Path) -> None:
        """Raises PlanError if the plan can't be copied to there."""
        self._path, self._bundle, self.target = path, bundle, target
        if not path.is_file():
            raise PlanError(Problem("a plan from a pipe can't be tuned", "save it to a file", str(path)))
        programs = (bundle.programs[address] for address in plans_in_file(bundle))
        started = [
            name for program in programs for name, server in program.file.mcp.items() if server.command
        ]
        if started and target.parent.resolve() != path.parent.resolve():
            raise self._misplaced(f"the MCP server {started[0]} runs in the plan's folder")
        self._data = read_bytes(path, MAX_PLAN_BYTES)
        self._encoding, self._text = encoding_of(self._data), decode(self._data)
        self._document = parse_yaml(self._text, str(path))
        self._bundles = {Candidate().key: bundle}

    def bundle_of(self, candidate: Candidate) -> PlanBundle:
        if candidate.key not in self._bundles:
            written = _changed(with_versions_as_written(self._document), candidate)
            loaded = load_bundle({"name": self._bundle.root.name} | written, folder=self._path.parent)
            self._bundles[candidate.key] = replace(loaded, path=self._bundle.path)
        return self._bundles[candidate.key]

    def check(self, candidate: Candidate) -> bytes:
        """The file's content. Raises PlanError unless it loads from the target's folder as this very candidate."""
        try:
            data = self._encoded(self._edited(candidate))
        except Mistake as mistake:
            raise PlanError(Problem(mistake.message, mistake.hint, str(self._path))) from None
        try:
            with _beside(self.target, data) as trial:
                is_same = _meaning(load_bundle(trial)) == _meaning(self.bundle_of(candidate))
            why = "" if is_same else "it would read other files, or have other Tools"
        except PlanError as error:
            why = error.problems[0].message
        if why:
            raise self._misplaced(why)
        return data

    def write(self, candidate: Candidate) -> str:
        """Write the target, and give its difference from the plan."""
        write_atomically(self.target, data := self.check(candidate))
        before, after = (text.removesuffix("\n").split("\n") for text in (self._text, decode(data)))
        return "\n".join(difflib.unified_diff(before, after, str(self._path), str(self.target), lineterm=""))

    def _misplaced(self, why: str) -> PlanError:
        cause = f"the plan wouldn't work the same from there: {why}"
        return PlanError(Problem(cause, f"give -o a name beside {self._path}", str(self.target)))

    def _edited(self, candidate: Candidate) -> str:
        text, edits = self._document.text, [(at, change.value) for at, change in candidate.changes.items()]
        for at, value in [*edits, *self._moved_paths(_changed(self._document.value, candidate))]:
            text = with_value(text, at, value, is_ascii=self._encoding == "cp1252")
        return text

    def _moved_paths(self, written: JsonObject) -> Iterator[tuple[Position, str]]:
        for address, place in plans_in_file(self._bundle).items():
            plan = value_at(written, place)
            elsewhere = moved(plan, self._bundle.programs[address], self.target.parent)
            for at, text in strings_in(elsewhere):
                if text != value_at(plan, at) and "examples" not in at[2:]:
                    yield (*place, *at), text

    def _encoded(self, text: str) -> bytes:
        """A line that hasn't changed keeps its bytes, and a new one ends as the first does."""
        errors = "surrogatepass" if self._encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        whole = self._data.decode(self._encoding, errors)
        body = whole.lstrip(BOM)
        pieces = re.split(r"(\r\n|\r|\n)", body)
        usual = pieces[1] if len(pieces) > 1 else "\n"
        own = list(zip(pieces[::2], [*pieces[1::2], usual], strict=True))
        lines = text.split("\n")
        kept = [(line, usual) for line in lines]
        for old, new, size in difflib.SequenceMatcher(
            None, self._document.text.split("\n"), lines, False
        ).get_matching_blocks():
            kept[new : new + size] = own[old : old + size]
        joined = "".join(line + ending for line, ending in kept[:-1]) + kept[-1][0]
        return (whole.removesuffix(body) + joined).encode(self._encoding, errors)


def _changed(written: JsonObject, candidate: Candidate) -> JsonObject:
    for at, change in candidate.changes.items():
        written = with_key(written, at, change.value)
    return written


@contextmanager
def _beside(target: Path, data: bytes) -> Iterator[Path]:
    """A temporary file in the target's folder."""
    write_atomically(
        trial := target.with_name(f".{target.stem[:40]}.{os.urandom(6).hex()}{target.suffix}"), data
    )
    try:
        yield trial
    finally:
        trial.unlink()


def _meaning(bundle: PlanBundle) -> Json:
    """All of a plan that a change of its Tools or of its folder could touch."""
    files = {file.resolve() for file, _ in files_read(replace(bundle, path=None), []) if os.path.exists(file)}  # noqa: PTH110
    return files, [
        [
            program.model,
            [
                replace(tool, delegate=None, home="", settings={}, call_keys={})
                for tool in program.tools.values()
            ],
        ]
        for program in bundle.programs.values()
    ]

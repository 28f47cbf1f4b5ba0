"""Bringing into a plan what it takes from elsewhere: text files, imported YAML, and settings from the environment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from agentrun.acts.syntax import AUTHOR
from agentrun.runtime.files.text import read_text
from agentrun.runtime.files.yaml import Document, read_yaml
from agentrun.runtime.loading.fetch import is_url
from agentrun.runtime.loading.model_references import NOT_FILLED, filled_setting
from agentrun.runtime.loading.source import MODELS_IN_FILES, Source
from agentrun.schemas.definitions import HOLDS_LIST, HOLDS_MAP, HOLDS_ONE
from agentrun.schemas.errors import Mistake, PlanError, Problem, suggest
from agentrun.schemas.tool import ANONYMOUS
from agentrun.schemas.values import JsonObject, Position, value_at

Rewrite: TypeAlias = Callable[[Any, Position], Any]

_LIBRARY_KEYS: Final = {"imports": list, "schemas": dict, "tools": dict}


def is_yaml(name: object) -> bool:
    return isinstance(name, str) and name.lower().endswith((".yaml", ".yml"))


class FileText(str):
    """Text from a file, which is never a reference."""


class _TextFile(Document):
    def problem(
        self, mistake: Mistake, severity: Literal["error", "warning"] = "error", shows: str = ""
    ) -> Problem:
        place = self._locate(max(self.text.find(shows), 0))
        return Problem(mistake.message, mistake.hint, self.name, *place, severity)


class _Joined(Document):
    """A document with parts from other files. A mistake in such a part points into its file."""

    def __init__(self, own: Document) -> None:
        super().__init__(own.value, own.name)
        self._own = own
        self.parts: dict[Position, Document] = {}
        """By the place of the part, which is the same in both."""

    def problem(
        self, mistake: Mistake, severity: Literal["error", "warning"] = "error", shows: str = ""
    ) -> Problem:
        starts = (mistake.at[:length] for length in range(len(mistake.at), 0, -1))
        document = next((self.parts[start] for start in starts if start in self.parts), self._own)
        return document.problem(mistake, severity, shows)


class Imported(NamedTuple):
    """A schema or a Tool, and the file that defines it."""

    value: Any
    document: Document


@dataclass
class Included:
    """What a plan has taken from elsewhere."""

    schemas: dict[str, Imported] = field(default_factory=dict)
    tools: dict[str, Imported] = field(default_factory=dict)
    python: dict[int, list[str]] = field(default_factory=dict)
    """What each YAML file in `imports` imports in turn, by its index there."""
    files: list[tuple[Path, str]] = field(default_factory=list)
    secret_names: set[str] = field(default_factory=set)


def with_includes(written: JsonObject, source: Source, included: Included) -> JsonObject:
    """The plan with all that filled in. From here on, the source's document is the whole."""
    source.document = whole = _Joined(source.document)
    plan: JsonObject = _Filler(source, whole, included, Path()).plan(written, ())
    imports = plan.get("imports")
    for index, name in enumerate(imports if isinstance(imports, list) and not source.url else ()):
        if is_yaml(name):
            included.python[index] = _import(Path(name), source, ("imports", index), source, included, ())
    if included.schemas and isinstance(own := plan.get("schemas", {}), dict):
        schemas = {name: each for name, each in included.schemas.items() if name not in own}
        plan = plan | {"schemas": {name: each.value for name, each in schemas.items()} | own}
        whole.parts |= {("schemas", name): each.document for name, each in schemas.items()}
    for name, tool in included.tools.items():
        if not isinstance(own := value_at(plan, ("tools", name)), dict | str) or not own:
            whole.parts["tools", name] = tool.document
        elif isinstance(tool.value, dict):
            whole.parts |= {("tools", name, key): tool.document for key in tool.value if key not in own}
    source.imported_tools = frozenset(included.tools)
    whole.value = plan
    return plan


def _import(
    name: Path, importer: Source, at: Position, plan: Source, included: Included, around: tuple[Path, ...]
) -> list[str]:
    """Read a file of schemas and Tools, named from the plan's folder. Gives the Python that it imports."""
    if (real := (path := plan.folder / name).resolve()) in around:
        return []
    try:
        whole = _Joined(read_yaml(path))
    except PlanError as error:
        _report_unreadable(error, importer, at)
        plan.has_all_imports = False
        return []
    included.files.append((path, "a file that the plan imports"))
    source = Source(whole, path.parent, problems=plan.problems)
    filler = _Filler(source, whole, included, name.parent)
    library, python = filler.plan(_checked_library(source), ()), []
    for index, inner in enumerate(library.get("imports", ())):
        if is_yaml(inner):
            python += _import(Path(inner), source, ("imports", index), plan, included, (*around, real))
        else:
            python.append(str(inner))
    included.schemas |= {key: Imported(value, whole) for key, value in library.get("schemas", {}).items()}
    included.tools |= {
        key: Imported(value, whole) for key, value in library.get("tools", {}).items() if value is not None
    }
    return python


def _checked_library(source: Source) -> JsonObject:
    if not isinstance(written := source.document.value, dict):
        source.report(Mistake("an imported file is a mapping with `schemas` and `tools`"))
        return {}
    library: JsonObject = {}
    for key, value in written.items():
        if (kind := _LIBRARY_KEYS.get(key)) and isinstance(value, kind):
            library[key] = value
        elif kind and value is not None:
            source.report(Mistake(f"`{key}` must be a {'list' if kind is list else 'mapping'}"), key)
        elif not kind and not key.startswith("x-"):
            hint = suggest(key, list(_LIBRARY_KEYS), "to run a plan, use `_delegate`; this file takes")
            source.report(Mistake(f"an imported file can't have `{key}`", hint, on_key=True), key)
    return library


def _report_unreadable(error: PlanError, source: Source, at: Position) -> None:
    """A fault with no line of its own, such as a missing file, is shown where the file is named."""
    for problem in error.problems:
        if problem.line:
            source.problems.append(problem)
        else:
            source.report(Mistake(f"{problem.file}: {problem.message}", problem.hint), *at)


def _rewritten(written: Any, at: Position, rewrites: Mapping[str, Rewrite]) -> Any:
    if not isinstance(written, dict) or not written.keys() & rewrites.keys():
        return written
    return {k: rewrites[k](value, (*at, k)) if k in rewrites else value for k, value in written.items()}


def _each(rewrite: Rewrite) -> Rewrite:
    def rewrite_each(written: Any, at: Position) -> Any:
        if isinstance(written, list):
            return [rewrite(item, (*at, index)) for index, item in enumerate(written)]
        if isinstance(written, dict):
            return {key: rewrite(item, (*at, key)) for key, item in written.items()}
        return written

    return rewrite_each


class _Filler:
    """Goes over the places of one file that may take something from elsewhere, and leaves the rest as it is."""

    def __init__(self, source: Source, whole: _Joined, included: Included, folder: Path) -> None:
        """`folder` leads from the plan's folder to this file's."""
        self._source, self._whole, self._included, self._folder = source, whole, included, folder
        self._in_schema: dict[str, Rewrite] = {
            "description": self._text,
            **dict.fromkeys([*HOLDS_ONE, "_output"], self._schema),
            **dict.fromkeys([*HOLDS_LIST, *HOLDS_MAP], _each(self._schema)),
        }

    def plan(self, written: Any, at: Position) -> Any:
        rewrites: dict[str, Rewrite] = {
            **dict.fromkeys(("description", "instructions"), self._text),
            **dict.fromkeys(("input", "state", "output"), self._schema),
            **dict.fromkeys(("skills", "documents"), _each(self._path)),
            "imports": _each(self._import_name),
            **dict.fromkeys(("model", "embeddings"), self._model),
            "schemas": _each(self._schema),
            "tools": _each(self._tool),
            "context": _each(self._message),
        }
        return _rewritten(written, at, rewrites)

    def _message(self, written: Any, at: Position) -> Any:
        is_tools = isinstance(written, dict) and written.get("type") == "tool"
        return _rewritten(written, at, {"tool": _each(self._tool)}) if is_tools else written

    def _schema(self, written: Any, at: Position) -> Any:
        return _rewritten(written, at, self._in_schema)

    def _tool(self, written: Any, at: Position) -> Any:
        own = {"_model": self._model, "_delegate": self._delegate, "_classifier": self._classifier}
        return _rewritten(written, at, self._in_schema | own)

    def _classifier(self, written: Any, at: Position) -> Any:
        return _rewritten(self._path(written, at), at, {"file": self._path})

    def _delegate(self, written: Any, at: Position) -> Any:
        if not isinstance(written, str):
            return self.plan(written, at)
        return written if written == ANONYMOUS or is_url(written) else self._path(written, at)

    def _path(self, written: Any, _at: Position) -> Any:
        """The same path, from the plan's folder."""
        is_moved = isinstance(written, str) and self._folder.parts and not written.startswith("~")
        return (self._folder / written).as_posix() if is_moved else written

    def _import_name(self, written: Any, at: Position) -> Any:
        if not isinstance(written, str) or not self._folder.parts:
            return written
        if is_yaml(written) or written.endswith(".py"):
            return self._path(written, at)
        return (
            self._path(f"{written}.py", at) if (self._source.folder / f"{written}.py").is_file() else written
        )

    def _text(self, written: Any, at: Position) -> Any:
        if not isinstance(written, dict):
            return written
        source = self._source
        if "file" not in written:
            slip = Mistake(f"this `{at[-1]}` is a mapping", "write text, or `{file: prompt.md}`")
            source.report(slip, *at, severity="warning")
            return written
        if source.url:
            source.refuse_if_fetched("read files", at)
        elif len(written) > 1 or not isinstance(name := written["file"], str) or "\0" in name:
            source.report(Mistake("text from a file takes one path", "write `{file: prompt.md}`"), *at)
        elif AUTHOR.is_reference(name):
            source.report(Mistake("a file is read as the plan loads, so its path can't be a reference"), *at)
        else:
            try:
                text = read_text(path := source.folder / name)
            except PlanError as error:
                _report_unreadable(error, source, (*at, "file"))
                return ""
            self._included.files.append((path, f"the file of the plan's {at[-1]}"))
            self._whole.parts[at] = _TextFile(text, str(path), text)
            return FileText(text.rstrip("\n"))
        return ""

    def _model(self, written: Any, at: Position) -> Any:
        if self._source.url:  # It may choose no model at all, and is told so.
            return written
        try:
            return self._setting(written, at)
        except Mistake as mistake:
            self._source.report(mistake)
            return None

    def _setting(self, written: Any, at: Position) -> Any:
        if isinstance(written, dict) and at[-1] not in NOT_FILLED:
            return _each(self._setting)(written, at)
        if not isinstance(written, str):
            return written
        if AUTHOR.is_reference(written):
            self._source.explained.add(at)
            try:
                written = filled_setting(str(at[-1]), written, self._included.secret_names)
            except Mistake as mistake:
                raise mistake.under(*at) from None
        provider, _, name = str(written).partition(":")
        if provider in MODELS_IN_FILES and self._folder.parts and (self._source.folder / name).exists():
            return f"{provider}:{self._path(name, at)}"
        return written

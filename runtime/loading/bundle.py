"""Loading a plan together with every plan that it delegates to."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any, Final

from agentrun.acts.call import read_call
from agentrun.acts.scopes import parse_scope
from agentrun.acts.syntax import AUTHOR
from agentrun.runtime.core.program import ROOT, Program, reached_from
from agentrun.runtime.files.yaml import Document, parse_yaml, read_yaml
from agentrun.runtime.loading import fetch
from agentrun.runtime.loading.classifiers import read_classifiers
from agentrun.runtime.loading.given import Given
from agentrun.runtime.loading.reader import PlanReader
from agentrun.runtime.loading.source import Source
from agentrun.schemas.act import Act
from agentrun.schemas.errors import Mistake, PlanError, Problem, suggest
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.tool import INLINE, Tool
from agentrun.schemas.values import DataPath, quote, strings_in

_MOST_PLANS: Final = 1000


@dataclass(frozen=True)
class PlanBundle:
    """A checked plan and its delegates, by address."""

    programs: dict[str, Program]
    warnings: list[Problem]
    path: Path | None
    written: Any
    """The plan as it was given."""
    latent: tuple[str, ...]
    given: Given

    @property
    def root(self) -> Program:
        return self.programs[ROOT]

    @cached_property
    def digest(self) -> str:
        """Changes when the text of any of the plans does, and not when their code does."""
        programs = self.programs.values()
        texts = [*(each.file for each in programs), *filter(None, (each.imported_tools for each in programs))]
        return sha256(repr(texts).encode()).hexdigest()[:16]

    @cached_property
    def models_named(self) -> list[ModelSettings | None]:
        """The models that a run may ask, unless one overrides them. None stands for the default."""
        return self.models_under(self.root.model)

    def models_under(self, own: ModelSettings | None) -> list[ModelSettings | None]:
        """The same, if the plan's own model is this one."""
        named: dict[ModelSettings | None, None] = {}
        pending, seen = [(self.root, own)], set()
        while pending:
            program, model = pending.pop()
            if (program.address, model) in seen:
                continue
            seen.add((program.address, model))
            named |= {model: None} if program.has_loop else {}
            for tool in program.callable_tools:
                if tool.is_latent:
                    named[tool.model or model] = None
                elif delegate := self.programs.get(tool.delegate or ""):
                    pending.append((delegate, tool.model or delegate.model or model))
        return list(named)

    @cached_property
    def secret_names(self) -> set[str]:
        return {name for program in self.programs.values() for name in program.secret_names}

    def env(self) -> dict[str, str]:
        names = {name for program in self.programs.values() for name in program.env_names}
        return {name: os.environ[name] for name in sorted(names) if name in os.environ}


def load_bundle(
    plan: str | os.PathLike[str] | Mapping[str, Any],
    *,
    output: object = None,
    latent: Collection[str] = (),
    no_latent: bool = False,
    supplied: Collection[DataPath] = (),
    folder: Path | None = None,
    given: Given | None = None,
    reads_classifiers: bool = True,
) -> PlanBundle:
    """Raises PlanError with all the problems.

    `supplied` are paths that an earlier run has left. `folder` is where the paths in a plan with no file start.
    Whatever makes a classifier anew must not read the old one, which may be out of date.
    """
    return _BundleLoader(plan, latent, output, folder or Path.cwd(), given or Given()).load(
        no_latent, supplied, reads_classifiers
    )


class _BundleLoader:
    def __init__(
        self,
        plan: str | os.PathLike[str] | Mapping[str, Any],
        latent: Collection[str],
        output: object,
        folder: Path,
        given: Given,
    ) -> None:
        self.latent, self.given = latent, given
        self.problems: list[Problem] = []
        if isinstance(plan, Mapping):
            self.path, name = None, "plan"
            source = Source(Document(dict(plan)), folder, is_file=False)
        else:
            self.path, name = Path(plan).resolve(), Path(plan).stem
            source = Source(read_yaml(Path(plan)), Path(plan).parent)
        self.folder, self.written = source.folder, source.document.value
        self.readers = {ROOT: PlanReader(_checked_shape(source), ROOT, name, given, output)}

    def load(self, no_latent: bool, supplied: Collection[DataPath], reads_classifiers: bool) -> PlanBundle:
        read = 0
        while read < len(self.readers):
            reader = list(self.readers.values())[read]
            reader.read_calls(
                partial(self._find_delegate, reader.source), partial(self._read_inline, reader), self.latent
            )
            read += 1
        scopes = self._scopes_given()
        for address, reader in self.readers.items():
            reader.check([*scopes[address], *(supplied if address == ROOT else ())])
            self._check_latent_tools(reader, no_latent)
            if reads_classifiers:
                read_classifiers(reader.program, reader.tool_places, reader.source)
            self._check_retried_delegates(reader)
            self._check_cached_delegates(reader)
            self.problems += sorted(dict.fromkeys(reader.source.problems), key=lambda p: (p.line, p.column))
        tools = [name for reader in self.readers.values() for name in reader.program.tools]
        for name in set(self.latent) - set(tools):
            self.problems.append(
                Problem(f"--latent names `{name}`, which is no Tool here", suggest(name, tools))
            )
        self._check_given_acts()
        if self.has_errors:
            causes = (reader.source.cause for reader in self.readers.values())
            raise PlanError(*self.problems) from next(filter(None, causes), None)
        programs = {address: reader.program for address, reader in self.readers.items()}
        for program in programs.values():
            programs[ROOT].partition_by |= program.partition_by
        return PlanBundle(
            programs,
            self.problems,
            self.path,
            self.written,
            tuple(self.latent),
            self.given,
        )

    def _check_given_acts(self) -> None:
        """An Act that was given and is nowhere in use would guard nothing."""
        used = {message.type for reader in self.readers.values() for message in reader.program.context}
        for type in () if self.has_errors else self.given.act_types:
            if type not in used:
                hint = f"give an instance with its fields set, or add `{{type: {type}, …}}` under `context`"
                self.problems.append(
                    Problem(f"`acts` has `{type}`, but no plan has a message of that type", hint)
                )

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    def _find_delegate(self, caller: Source, written: str) -> Program | None:
        url = fetch.beside(caller.url, written) if caller.url else written if fetch.is_url(written) else None
        path = caller.folder / written
        if url is None and not path.is_file():
            beside = [
                other.name for other in path.parent.glob("*") if other.suffix in (".yaml", ".yml", ".json")
            ]
            raise Mistake(f"there is no plan file {written}", suggest(path.name, [*beside, "anonymous"]))
        address = url or (ROOT if path.resolve() == self.path else _relative(path, self.folder))
        if address not in self.readers:
            if len(self.readers) >= _MOST_PLANS:
                raise Mistake(f"a plan may reach at most {_MOST_PLANS:,} others")
            try:
                document = parse_yaml(fetch.fetch(url), url) if url else read_yaml(path)
                source = _checked_shape(Source(document, self.folder if url else path.parent, url=url))
            except PlanError as error:
                self.problems += [problem for problem in error.problems if problem not in self.problems]
                return None
            self.readers[address] = PlanReader(source, address, path.stem, self.given)
        return self.readers[address].program

    def _read_inline(self, outer: PlanReader, name: str, source: Source) -> Program:
        if len(self.readers) >= _MOST_PLANS:
            raise Mistake(f"a plan may reach at most {_MOST_PLANS:,} others")
        address = f"{outer.program.address}{INLINE}{name}"
        self.readers[address] = PlanReader(source, address, name, self.given, outer=outer)
        return self.readers[address].program

    def _scopes_given(self) -> defaultdict[str, list[DataPath]]:
        """The paths that callers' scopes may bring into each delegate."""
        given: defaultdict[str, list[DataPath]] = defaultdict(list)
        for program in (reader.program for reader in self.readers.values()):
            delegates = {name: tool for name, tool in program.tools.items() if tool.is_delegate}
            calls = [*program.calls, *(read_call({"_tool": name}, delegates, AUTHOR) for name in delegates)]
            for call in calls if delegates else ():
                if call.tool and call.tool.delegate and call.name in delegates:
                    given[call.tool.delegate] += [*call.scopes, *_scopes_offered(call.tool)]
        return given

    def _check_latent_tools(self, reader: PlanReader, no_latent: bool) -> None:
        program = reader.program
        used = {tool.activity for other in self.readers.values() for tool in other.program.tools.values()}
        unused = [name for name in program.registry.activities if name not in used]
        for name, tool in program.tools.items():
            if not tool.is_latent or not reader.source.has_all_imports:
                continue
            at = reader.tool_places.get(name, ("plan",))
            if no_latent:
                hint = "register an activity of this name"
                reader.source.report(
                    Mistake(f"`{name}` is latent, which --no-latent refuses", hint, on_key=True), *at
                )
            elif name not in reader.latent_on_purpose and name not in self.latent:
                for twin in (other for other in unused if _is_slip_of(name, other)):
                    hint = f'rename one of them, or say `_activity: {twin}`; `_activity: ""` keeps it latent'
                    cause = f"`{name}` would be run by the model, but nothing uses the activity `{twin}`"
                    reader.source.report(Mistake(cause, hint, on_key=True), *at)

    def _check_retried_delegates(self, reader: PlanReader) -> None:
        program = reader.program
        retried = {call.name for call in program.calls if call.retries}
        for name, tool in program.tools.items():
            if (
                tool.is_delegate
                and (name in retried or tool.fixed.get("_retries"))
                and (once := self._once_in(tool))
            ):
                cause = f"`{name}` can't have `_retries`, since that would repeat `{once}`, which is `_once`"
                reader.source.report(Mistake(cause, on_key=True), *reader.tool_places.get(name, ()))

    def _check_cached_delegates(self, reader: PlanReader) -> None:
        """What an Act keeps in the store changes between runs, and is no part of a cache's key."""
        for name, tool in reader.program.tools.items():
            if not (tool.is_delegate and tool.cache):
                continue
            once = None if tool.once else self._once_in(tool)
            losses = [f"skip `{once}`, which is `_once`"] if once else []
            messages = (message for each in self._reached_from(tool) for message in each.context)
            losses += [
                f"miss changes to its `{m.type}`" for m in messages if isinstance(m, Act) and m.needs_store
            ]
            for loss in losses:
                mistake = Mistake(
                    f"`{name}` can't be cached, since a hit would {loss}", "remove `_cache`", on_key=True
                )
                reader.source.report(mistake, *reader.tool_places.get(name, ()))

    def _once_in(self, tool: Tool) -> str | None:
        inside = (each for program in self._reached_from(tool) for each in program.tools.values())
        return next((each.name for each in chain([tool], inside) if each.once), None)

    def _reached_from(self, tool: Tool) -> Iterator[Program]:
        return reached_from(tool, {address: reader.program for address, reader in self.readers.items()})


def _checked_shape(source: Source) -> Source:
    written = source.document.value
    if isinstance(written, dict) and written:
        return source
    if isinstance(written, list) and written:
        mistake = Mistake("a plan is a mapping, and this is a list", "put the Calls under `plan:`")
    elif written:
        mistake = Mistake(
            f"a plan is a mapping, not {quote(written)}", "for a prompt, write `instructions: …`"
        )
    else:
        mistake = Mistake("this plan is empty", "`agentrun init` writes one to start from")
    raise PlanError(source.document.problem(mistake))


def _relative(path: Path, folder: Path) -> str:
    try:
        return "./" + Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On another drive.
        return path.resolve().as_posix()


def _scopes_offered(tool: Tool) -> list[DataPath]:
    offered = []
    for at, text in strings_in(tool.choices.get("_scopes")):
        try:
            offered += [parse_scope(text)] if {"enum", "const"} & set(at) else []
        except Mistake:
            continue
    return offered


def _is_slip_of(name: str, other: str) -> bool:
    """Whether two names differ only in case, `_` and `-`, or by one added, changed or swapped letter."""
    one, two = sorted((re.sub("[_-]", "", text).casefold() for text in (name, other)), key=len)
    same = next((place for place, letter in enumerate(one) if letter != two[place]), len(one))
    one, two = one[same:], two[same:]
    return one in (two, two[1:]) or one[1:] == two[1:] or (one[:2] == two[1::-1] and one[2:] == two[2:])

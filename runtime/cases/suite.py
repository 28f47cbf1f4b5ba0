"""Reading the cases beside a plan, and checking them against it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from pydantic import ValidationError

from agentrun.acts.expressions import references_in
from agentrun.acts.syntax import AUTHOR
from agentrun.runtime.cases.case import CallMatch, Case, Person, StandIn
from agentrun.runtime.cases.expectations import KINDS
from agentrun.runtime.cases.recording import Recording
from agentrun.runtime.core.invocation import ASK
from agentrun.runtime.core.starting_data import starting_data
from agentrun.runtime.files.yaml import Document, read_yaml
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.runtime.models.script import Script
from agentrun.schemas.errors import Mistake, PlanError, Problem, suggest
from agentrun.schemas.plan_file import keys_for, mistakes_in
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.shapes import keys_of, schema_at
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, Position, quote

SUFFIX: Final = ".test.yaml"
_RECORDING: Final = ".recording.json"
_PLAN_SUFFIXES: Final = (".yaml", ".yml", ".json")
_EXAMPLE: Final = "a case looks like `- {name: …, input: {…}, output: …}`"


@dataclass(frozen=True)
class Suite:
    """A loaded plan, with its test cases and their recording."""

    plan: Path
    bundle: PlanBundle
    cases: list[Case]
    """The cases, each with a name, and with its script read."""
    recording: Recording

    @property
    def file(self) -> Path:
        return cases_of(self.plan)

    @property
    def recording_file(self) -> Path:
        return self.plan.with_suffix(_RECORDING)

    def chosen(self, word: str) -> list[Case]:
        return [case for case in self.cases if word.casefold() in case.name.casefold()]


def cases_of(plan: Path) -> Path:
    return plan.with_name(plan.stem + SUFFIX)


def _plans_meant(path: Path) -> list[Path]:
    """The plans that a path means. A file of cases means its plan, and a folder those in it that have cases."""
    if path.is_dir():
        return [plan for file in sorted(path.glob(f"*{SUFFIX}")) for plan in _plans_meant(file)]
    if not path.name.endswith(SUFFIX):
        return [path]
    plans = [path.with_name(path.name.removesuffix(SUFFIX) + suffix) for suffix in _PLAN_SUFFIXES]
    return [next(filter(Path.exists, plans), plans[0])]


def read_suites(paths: Sequence[Path]) -> list[Suite]:
    """Read and check the suites that the paths mean. Raises PlanError with all the problems."""
    suites, problems = [], []
    for plan in dict.fromkeys(plan for path in paths for plan in _plans_meant(path)):
        try:
            suites.append(_read_suite(plan))
        except PlanError as error:
            problems += error.problems
    if problems or not suites:
        raise PlanError(
            *dict.fromkeys(problems or [Problem(f"there is no *{SUFFIX} here", file=str(paths[0]))])
        )
    return suites


def _read_suite(plan: Path) -> Suite:
    bundle, file = load_bundle(plan), cases_of(plan)
    if not file.exists():
        raise PlanError(Problem(f"there is no {file.name} beside this plan", _EXAMPLE, str(plan)))
    document = read_yaml(file)
    cases: dict[str, Case] = {}
    problems: list[Problem] = []
    for number, (at, written) in enumerate(_written_cases(document), 1):
        try:
            case = Case.model_validate(written)
            case = case.model_copy(update={"name": case.name or f"case {number}"})
            mistakes = list(_mistakes_in(case, bundle))
            if case.name in cases:
                mistakes.append(Mistake(f"another case is named {quote(case.name)}", at=("name",)))
            cases[case.name] = _with_script(case, file.parent, mistakes)
        except ValidationError as error:
            mistakes = mistakes_in(error, Case, written)
        problems += [document.problem(mistake.under(*at)) for mistake in mistakes]
    if problems:
        raise PlanError(*sorted(problems, key=lambda problem: (problem.line, problem.column)))
    return Suite(plan, bundle, list(cases.values()), Recording.read(plan.with_suffix(_RECORDING)))


def _written_cases(document: Document) -> list[tuple[Position, Json]]:
    written = document.value
    at: Position = ()
    if isinstance(written, dict) and written.keys() & set(keys_for(Case)) and "cases" not in written:
        return [((), written)]
    if isinstance(written, dict):
        for key in written:
            if key != "cases" and not key.startswith("x-"):
                mistake = Mistake(f"unknown key `{key}`", "list the cases under `cases`", (key,), on_key=True)
                raise PlanError(document.problem(mistake))
        at, written = ("cases",), written.get("cases")
    if not written or not isinstance(written, list):
        raise PlanError(document.problem(Mistake("this must be a list of one case or more", _EXAMPLE, at)))
    return [((*at, index), case) for index, case in enumerate(written)]


def _with_script(case: Case, folder: Path, mistakes: list[Mistake]) -> Case:
    if not isinstance(case.script, str):
        return case
    if not (path := folder / case.script).is_file():
        hint = f"name a file beside the cases, or write `turns` or `latent` here; there is no {path}"
        mistakes.append(Mistake("this script can't be found", hint, ("script",)))
        return case
    return case.model_copy(update={"script": Script(ModelSettings(name=f"script:{path}")).replies})


def _mistakes_in(case: Case, bundle: PlanBundle) -> Iterator[Mistake]:
    for mistake in starting_data(bundle.root, {"input": case.input or {}})[1]:
        yield mistake.under("input")
    tools = [tool for program in bundle.programs.values() for tool in program.tools.values()]
    for key in ("stand_ins", "people"):
        for index, entry in enumerate(getattr(case, key)):
            yield from (mistake.under(key, index) for mistake in _entry_mistakes(entry, tools))
    for index, condition in enumerate(case.conditions):
        try:
            _check_condition(condition)
        except Mistake as mistake:
            yield mistake.under("expect", *([index] if isinstance(case.expect, list) else []))
    if case.by and not case.expects_output:
        yield Mistake("`by` says who gave the `output`, and this case has none", at=("by",), on_key=True)
    for key in ("output", "rubric"):
        if key in case.model_fields_set and case.expected_status != "done":
            yield Mistake(f"a run that isn't done has no output for `{key}`", at=(key,), on_key=True)


def _check_condition(text: str) -> None:
    for reference, _ in references_in(AUTHOR.expression(text, condition=True)):
        if (kind := reference.path[0]) not in KINDS:
            raise Mistake(f"an expectation can't read †{kind}", suggest(kind, KINDS))


def _entry_mistakes(entry: CallMatch, tools: list[Tool]) -> Iterator[Mistake]:
    if not (named := [tool for tool in tools if tool.name == entry.tool]):
        hint = suggest(entry.tool, dict.fromkeys(tool.name for tool in tools), "the Tools are")
        yield Mistake(f"this plan has no Tool named `{entry.tool}`", hint, ("_tool",))
        return
    for key in entry.params:
        if key.startswith("_") or all(schema_at(tool.parameters, (key,)) is False for tool in named):
            hint = suggest(key, [*keys_of(named[0].parameters), *keys_for(type(entry))])
            yield Mistake(f"`{entry.tool}` has no parameter `{key}`", hint, (key,), on_key=True)
    if isinstance(entry, StandIn):
        yield from _stand_in_mistakes(entry, named)
    elif isinstance(entry, Person):
        yield from _one_of(entry, "answer" if named[0].activity == ASK else "approve", "reject")


def _stand_in_mistakes(entry: StandIn, named: list[Tool]) -> Iterator[Mistake]:
    yield from _one_of(entry, "output", "error")
    if named[0].activity == ASK:
        yield Mistake(f"a person answers `{entry.tool}`", "give an `_answer` under `people`", ("_tool",))
    elif not any(tool.activity for tool in named):
        hint = "answer it in `script`" if named[0].is_latent else "stand in for the activities inside it"
        yield Mistake(f"no activity runs `{entry.tool}`", hint, ("_tool",))


def _one_of(entry: CallMatch, one: str, other: str) -> Iterator[Mistake]:
    if entry.model_fields_set - {"tool", "output_path", *entry.params} not in ({one}, {other}):
        yield Mistake(f"this needs either `_{one}` or `_{other}`, and no more")

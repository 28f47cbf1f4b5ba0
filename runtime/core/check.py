"""All that can be known about a list of Calls without running one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Final, Literal

from agentrun.acts.arithmetic import OPERATORS
from agentrun.acts.call import PlannedCall, read_call
from agentrun.acts.expressions import Expression, Operation, Reference
from agentrun.acts.review import beyond_a_model
from agentrun.acts.syntax import AUTHOR, ParseRules
from agentrun.acts.variables import answer_template, references_inside_text
from agentrun.runtime.core.expression_types import arithmetic_mistakes, types_of_expression
from agentrun.runtime.core.graph import Graph, Node, describe_cycle
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.sources import Sources
from agentrun.schemas.errors import Mistake, suggest
from agentrun.schemas.result import CallRecord
from agentrun.schemas.shapes import clash, describe_type, keys_of, schema_at, types_of
from agentrun.schemas.validation import about
from agentrun.schemas.values import MISSING, DataPath, Json, JsonObject, Position, merge, overlap, spell

_KEEPS_NO_SECRET: Final = frozenset(
    {
        "std.set",
        "std.chunk",
        "std.fail",
        "std.format",
        "std.read_document",
        "std.render",
        "std.sleep",
        "std.sql",
        "std.ask",
        "std.group_similar",
    }
)
_METHOD_TAKES: Final = {"merge": {"object"}, "assign": {"object"}, "concat": {"array", "string"}}


@dataclass(frozen=True, slots=True)
class CheckResult:
    """A mistake, and the Call that has it."""

    call: int | None
    """Its place in the list, or None for `return`."""
    mistake: Mistake
    severity: Literal["error", "warning"] = "error"


def written_graph(program: Program, *, is_guarded: bool = True) -> Graph:
    """The plan's own Calls, over the data of all its instances. It isn't closed yet."""
    graph = Graph({None: reduce(merge, program.own_data.values())}, is_guarded=is_guarded)
    for number, call in enumerate(program.calls, 1):
        graph.add(call, CallRecord(f"c{number}", call.name), serial=bool(call.tool and call.tool.serial))
    return graph


def check_plan(program: Program, supplied: Collection[DataPath] = ()) -> list[CheckResult]:
    """Check the written plan. `supplied` are the paths that may come from outside, such as a caller's scopes."""
    if (graph := written_graph(program, is_guarded=False)).looks_forward:
        graph = written_graph(program)
    findings = list(Checker(graph, program, supplied).findings(graph.close()))
    if program.returns:
        anything = (
            [(kind,) for kind in ("state", "data")] if program.has_loop and not program.is_agent else []
        )
        checker = Checker(graph, program, [*supplied, *anything])
        findings += checker.answer_findings(PlannedCall(program.file.returns, False, params=program.returns))
    graph.dismantle()
    return findings


def check_tool(program: Program, name: str) -> list[Mistake]:
    """Check the references that a Tool itself holds, for a model's Calls, which may write anything first."""
    call = read_call({"_tool": name}, program.tools, AUTHOR)
    graph = Graph({None: program.own_data[None]})
    node = graph.observe(call)
    sources = Sources(graph, program, [], input_is_known=False)
    mistakes = [mistake.under("_bind") for mistake in _secret_mistakes(call)]
    for at, reference, has_fallback in call.references():
        is_fixed = reference.path[0] in ("input", "params", "env", "secret")
        if is_fixed and (fault := sources.fault(node, at, reference, has_fallback)) and fault[1] == "error":
            mistakes.append(
                fault[0].under(*at) if str(at[0]).startswith("_") else fault[0].under("_bind", *at)
            )
    return mistakes


def _secret_mistakes(call: PlannedCall) -> Iterator[Mistake]:
    if call.secrets and (tool := call.tool) and (not tool.activity or tool.activity in _KEEPS_NO_SECRET):
        reason = "would show it" if tool.activity else "isn't run by an activity"
        yield Mistake(
            f"a secret may go only straight to an activity, and `{tool.name}` {reason}", at=call.secrets[0][0]
        )


def _else_mistakes(node: Node) -> Iterator[Mistake]:
    if not (call := node.call).is_else:
        return
    before = node.follows[-1].call if node.follows else None
    if call.always:
        cause, hint = "a Call can't have both `_else` and `_always`", "give it a `_when` in place of `_else`"
    elif before is None or not (before.when or before.mistakes):
        cause, hint = "`_else` needs a `_when` on the Call just before it", "move it next to that Call"
    elif before.instance != call.instance:
        cause, hint = "`_else` must be for the same `_instance` as the Call before it", ""
    else:
        return
    yield Mistake(cause, hint, ("_else",), on_key=True)


def check_solution(
    graph: Graph, cycles: list[list[Node]], program: Program, solution: JsonObject, rules: ParseRules
) -> str | None:
    """Check a model's Calls, adding what is found to each one's mistakes. Say why none may start, if so."""
    checker = Checker(graph, program, (), input_is_known=True)
    findings = [finding for finding in checker.findings(cycles) if finding.severity == "error"]
    for finding in findings:
        if finding.call is not None and finding.mistake not in (
            mistakes := graph.nodes[finding.call].call.mistakes
        ):
            mistakes.append(finding.mistake)
    if findings:
        return "a Call has a mistake, so none was started"
    if (output := solution.get("output")) is not None and not graph.lanes.keys() - {None}:
        answer = PlannedCall(output, True, params=answer_template(output, rules))
        if faults := [f.mistake for f in checker.answer_findings(answer) if f.severity == "error"]:
            return f"the output has a mistake, so no Call was started: {faults[0]}"
    return None


class Checker:
    """Finds the mistakes in a graph of Calls, from their Tools' schemas and from what each reference can hold."""

    def __init__(
        self, graph: Graph, program: Program, supplied: Collection[DataPath], *, input_is_known: bool = False
    ) -> None:
        self.graph, self.program = graph, program
        self.sources = Sources(graph, program, supplied, input_is_known)
        self._instances = dict.fromkeys(program.instances)
        self._sound_shapes: set[tuple[object, ...]] = set()
        self._targets: dict[tuple[str, Position], Json] = {}
        self._clashes: dict[tuple[int, int], tuple[str | None, Json, Json]] = {}

    def findings(self, cycles: Sequence[Sequence[Node]]) -> Iterator[CheckResult]:
        for node in self.graph.nodes:
            call = node.call
            mistakes = [*call.mistakes, *self._call_mistakes(call), *_else_mistakes(node)]
            if self.program.schemas or call.method in _METHOD_TAKES:
                mistakes += self._write_mistakes(call)
            for mistake in mistakes:
                yield CheckResult(node.index, mistake)
            yield from self._reference_findings(node, node.index, call.tool and call.tool.parameters)
        for cycle in cycles:
            hint = "give one of these paths a starting value, or write to a path of its own"
            yield CheckResult(cycle[0].index, Mistake(describe_cycle(cycle), hint))

    def answer_findings(self, answer: PlannedCall) -> Iterator[CheckResult]:
        node = self.graph.observe(answer)
        yield from self._reference_findings(node, None, self.program.output)
        if validator := self.program.output_validator:
            for mistake in validator.mistakes(answer.params.value, answer.params.positions):
                yield CheckResult(None, about("output", mistake))

    def _call_mistakes(self, call: PlannedCall) -> Iterator[Mistake]:
        if (tool := call.tool) is None or (call.by_model and call.mistakes):
            return
        params = tool.with_defaults(call.params.value)
        # Where every parameter is a reference, only their names can be wrong, and many Calls have the same.
        is_all_references = len(call.params.holes) == len(params) and not (call.scopes or call.mistakes)
        shape = (tool.name, *call.params.positions, *params) if is_all_references else None
        if shape not in self._sound_shapes and not tool.parameter_validator.accepts(params):
            unknown = [
                *call.params.positions,
                *dict(call.secrets),
                *(mistake.at for mistake in call.mistakes),
            ]
            if tool.is_delegate:
                keys = keys_of(tool.parameters)
                scoped = [key for key in keys if any(overlap(scope, ("input", key)) for scope in call.scopes)]
                unknown += [(key,) for key in scoped if key not in params]
                params = dict.fromkeys(scoped) | params
            mistakes = tool.parameter_validator.mistakes(params, unknown)
            yield from (about(tool.name, mistake) for mistake in mistakes)
            if shape and not mistakes and all(len(at) == 1 for at in call.params.positions):
                self._sound_shapes.add(shape)
        if call.secrets:
            yield from _secret_mistakes(call)
        if call.retries and tool.once:
            yield Mistake(f"`{tool.name}` is `_once`, so it can't have `_retries`", at=("_retries",))
        if not call.by_model:
            yield from self._authors_mistakes(call)
            if self.program.is_under_review:
                yield from beyond_a_model(call)

    def _authors_mistakes(self, call: PlannedCall) -> Iterator[Mistake]:
        assert call.tool
        if call.inline is not MISSING and not call.tool.is_latent:
            hint = "a result's schema belongs on the Tool, and `_outputPath` says where it goes"
            yield Mistake("only a latent Call can have its `_output` inline", hint, ("_output",), on_key=True)
        elif call.inline is not MISSING:
            yield from (
                about("_output", m).under("_output") for m in call.tool.result_validator.mistakes(call.inline)
            )
        for key, role in {"_max": "counts", "_wait": "goes between"}.items():
            if key in call.written and "_until" not in call.written and call.until is None:
                hint = "to wait once, call `std.sleep`" if key == "_wait" else ""
                yield Mistake(
                    f"`{key}` {role} the rounds of `_until`, which this Call lacks", hint, (key,), on_key=True
                )
        if call.instance is not None and call.instance not in self._instances:
            hint = suggest(call.instance, self._instances)
            yield Mistake(f"there is no instance `{call.instance}`", hint, ("_instance",))

    def _write_mistakes(self, call: PlannedCall) -> Iterator[Mistake]:
        for path in call.destination.paths if call.tool else ():
            schema = self.program.schemas.get(path[0])
            if schema is None and call.method not in _METHOD_TAKES:
                continue
            written, is_catching = (
                self.sources.written_by(call, path),
                path in (call.destination.catching or ()),
            )
            if not is_catching and not types_of(written) & _METHOD_TAKES.get(call.method, types_of(written)):
                yield Mistake(f"`{call.method}` can't write {describe_type(written)}", at=("_outputMethod",))
            elif (place := schema_at(schema or {}, path[1:])) is False:
                hint = suggest(path[-1], keys_of(schema_at(schema, path[1:-1])), "it has")
                yield Mistake(
                    f"the `{path[0]}` schema has no place for †{spell(path)}", hint, ("_outputPath",)
                )
            elif call.method not in ("merge", "assign") and (why := clash(written, place)):
                yield Mistake(f"what `{call.name}` writes to †{spell(path)} {why}", at=("_outputPath",))

    def _reference_findings(self, node: Node, index: int | None, target: Json) -> Iterator[CheckResult]:
        call = node.call
        for at, reference, has_fallback in call.references():
            if finding := self.sources.fault(node, at, reference, has_fallback):
                yield CheckResult(index, finding[0].under(*at), finding[1])
        if (
            call.when
            or call.until
            or call.each
            or call.confirm
            or any(type(each) is Operation for _, each in call.params.holes)
        ):
            yield from (CheckResult(index, mistake) for mistake in arithmetic_mistakes(node, self.sources))
        for path in call.scopes:
            if mistake := self.sources.unknown_kind(node, path[0], ("_scopes",)):
                yield CheckResult(index, mistake.under("_scopes"))
        for at, expression in call.params.holes if target else ():
            if (wanted := self._targets.get((call.name, at))) is None:
                wanted = self._targets[call.name, at] = schema_at(target, tuple(map(str, at)))
            if why := self._clash(node, expression, wanted):
                yield CheckResult(index, Mistake(why, at=at))
        for at, expression in call.each.holes if call.each else ():
            if not at and (why := self._clash(node, expression, _LIST)):
                yield CheckResult(index, Mistake(why, at=("_each",)))
        if not call.by_model:
            for at in references_inside_text(call.written, AUTHOR):
                if not (at and at[0] in ("_when", "_until", "_reasoningForCall")):
                    hint = "to build text, call `std.format` with `template: Hello {name}` and `name: †input.name`"
                    yield CheckResult(
                        index, Mistake("a reference inside a string is plain text", hint, at), "warning"
                    )

    def _clash(self, node: Node, expression: Expression, target: Json) -> str | None:
        if isinstance(expression, Operation) and expression.operator in OPERATORS:
            types = types_of_expression(expression, node, self.sources)
            return (
                why := clash({"type": sorted(types)}, target)
            ) and f"what `{expression.operator}` gives {why}"
        if isinstance(expression, Operation) and expression.operator not in ("||", "&&"):
            return (why := clash({"type": "boolean"}, target)) and f"this comparison {why}"
        if not isinstance(expression, Reference) or expression.tail:
            return None
        why = None
        for source in self.sources.schemas(node, expression.path):
            if (pair := (id(source), id(target))) not in self._clashes:
                self._clashes[pair] = (
                    clash(source, target),
                    source,
                    target,
                )  # Keeps the ids from being reused.
            if source is not False and not (why := self._clashes[pair][0]):
                return None
        return why and f"{expression} {why}"


_LIST: Final = {"type": "array"}

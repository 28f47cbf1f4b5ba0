"""Showing a run's answer while the model writes it.

What is shown is a draft, and only ever grows or is withdrawn. When the run ends it is brought into line with the
output. So whatever can't be shown early, such as a reply that an Act has yet to judge, simply comes then.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final, NamedTuple, TypeAlias

from agentrun.acts.expressions import Reference
from agentrun.acts.short_answers import result_so_far
from agentrun.runtime.core.effects import AskLatent, TakeTurn
from agentrun.runtime.core.program import ROOT, Program
from agentrun.runtime.support.masking import masked, masked_so_far
from agentrun.schemas.definitions import definitions_of
from agentrun.schemas.events import Event, OutputStreamed, OutputWithdrawn
from agentrun.schemas.request import Request
from agentrun.schemas.result import Result
from agentrun.schemas.shapes import schema_at, types_of
from agentrun.schemas.values import DataPath, Json, overlap, spell, strings_in

Texts: TypeAlias = dict[DataPath, str]
"""By their places in the output."""
OnDraft: TypeAlias = Callable[[Json], None]

_LOOP: Final = ""
"""The source of an agent's answer. Any other is the id of a latent Call."""


class Route(NamedTuple):
    """A part of a Call's result that `return` takes as it is, and its place in the output."""

    part: DataPath
    place: DataPath


class AnswerStream:
    """Turns drafts of the answer into OutputStreamed and OutputWithdrawn events."""

    def __init__(self, programs: Mapping[str, Program], emit: Callable[[Event], object]) -> None:
        self._program, self._emit = programs[ROOT], emit
        self._secret_names = {name for program in programs.values() for name in program.secret_names}
        self._routes = _routes_in(self._program)
        self._shown: dict[str, Texts] = {}

    def for_turn(self, effect: TakeTurn, request: Request) -> OnDraft | None:
        if effect.parent or _is_judged(request):
            return None

        def on_draft(draft: Json) -> None:
            # An answer that comes with Calls stands only if they succeed.
            texts = {} if draft.get("calls") else _texts_in(draft.get("output"), effect.request["schema"])
            self._show_draft(_LOOP, {path: text for path, text in texts.items() if not text.startswith("†")})

        return on_draft

    def for_latent(self, effect: AskLatent, request: Request) -> OnDraft | None:
        """For a Call that has the request to itself."""
        program, routes = self._program, self._routes.get(effect.call.id)
        is_guarded = program.around_acts or any(act.has_after for act in program.call_acts)
        if not routes or is_guarded or _is_judged(request) or effect.alternatives or effect.declining:
            return None
        tool = program.tools[effect.call.tool]

        def on_draft(draft: Json) -> None:
            texts = _texts_in(result_so_far(draft, tool, request), tool.result_schema)
            placed = {
                (*place, *path[len(part) :]): text
                for path, text in texts.items()
                for part, place in routes
                if path[: len(part)] == part
            }
            self._show_draft(effect.call.id, placed)

        return on_draft

    def withdraw(self, source: str = _LOOP) -> None:
        self._show(source, {})

    def conclude(self, result: Result[Any]) -> None:
        is_streamed = result.status == "done" and (self._program.has_loop or self._routes)
        output = masked(result.output, self._secret_names) if is_streamed else None
        self._shown = {_LOOP: {path: text for texts in self._shown.values() for path, text in texts.items()}}
        self._show(_LOOP, {tuple(map(str, at)): text for at, text in strings_in(output)})

    def _show_draft(self, source: str, texts: Texts) -> None:
        """Only the last text can be unfinished."""
        last, names = next(reversed(texts), None), self._secret_names
        safe = {
            path: (masked_so_far if path == last else masked)(text, names) for path, text in texts.items()
        }
        if last is not None and (shown := self._shown.get(source, {}).get(last, "")).startswith(safe[last]):
            safe[last] = shown  # A mask has fewer words than its secret, so more of them are held back.
        self._show(
            source, {path: text for path, text in safe.items() if masked(list(path), names) == list(path)}
        )

    def _show(self, source: str, texts: Texts) -> None:
        before, self._shown[source] = self._shown.get(source, {}), texts
        if not all(texts.get(path, "").startswith(text) for path, text in before.items()):
            self._emit(OutputWithdrawn())
            before, texts = {}, {path: text for each in self._shown.values() for path, text in each.items()}
        for path, text in texts.items():
            if new := text[len(before.get(path, "")) :]:
                self._emit(OutputStreamed(new, spell(path)))


def _is_judged(request: Request) -> bool:
    """Whether an Act or a callback may yet rewrite or refuse the reply."""
    return bool(request.reviews or request.callbacks)


def _texts_in(value: Json, schema: Json) -> Texts:
    """Only those where the schema asks for text, since a provider may have to write any other value as text too."""
    found = {tuple(map(str, at)): text for at, text in strings_in(value)}
    definitions = definitions_of(schema)
    return {
        path: text
        for path, text in found.items()
        if types_of(schema_at(schema, path), definitions) - {"null"} == {"string"}
    }


def _routes_in(program: Program) -> dict[str, list[Route]]:
    """By the ids of the latent Calls whose results become the output with no other Call's doing."""
    if program.is_agent or program.instances:
        return {}
    routes = {}
    for number, call in enumerate(program.calls, 1):
        is_single = (
            call.method == "set" and not (call.each or call.until) and len(call.destination.paths) == 1
        )
        if call.tool and call.tool.is_latent and is_single:
            routes[f"c{number}"] = list(_routes_from(call.destination.paths[0], program, number))
    return {id: own for id, own in routes.items() if own}


def _routes_from(written: DataPath, program: Program, later: int) -> Iterator[Route]:
    holes = program.returns.holes if program.returns else [((), Reference(("state",)))]
    for position, read in holes:
        if isinstance(read, Reference) and not read.tail and overlap(read.path, written):
            rivals = (path for call in program.calls[later:] for path in call.destination.paths)
            if not any(overlap(path, written) for path in rivals):
                yield Route(read.path[len(written) :], (*map(str, position), *written[len(read.path) :]))

"""One request for a pack of latent Calls, and what it gives for each."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Final

from agentrun.acts.packs import LatentCall, Pack, keyed
from agentrun.acts.short_answers import QUOTED_LENGTH
from agentrun.acts.tool import IMPLIED
from agentrun.runtime.context.compose import blank_request, compose
from agentrun.runtime.context.layout import window_for
from agentrun.runtime.context.validation import ReplyValidator
from agentrun.runtime.core.effects import AskLatent
from agentrun.runtime.core.program import Program
from agentrun.runtime.engine.streaming import OnDraft
from agentrun.runtime.models.gateway import Gateway
from agentrun.runtime.models.reply import Reply
from agentrun.runtime.support.tokens import count_request
from agentrun.schemas.act import Act
from agentrun.schemas.definitions import definitions_of, resolve
from agentrun.schemas.messages import Message
from agentrun.schemas.model import Model, ModelError
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.request import Request
from agentrun.schemas.settings import Limits, ModelSettings
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import MISSING, Json, JsonObject, Position, quote, to_json, value_at

CHUNK_IT: Final = "to work on a long text, cut it up with `std.chunk`, and give the chunks to `_each`"
_NOT_FOR_LATENT_CALLS: Final = frozenset(
    {"data", "error", "input", "meta", "plan", "request", "state", "tool", *IMPLIED}
)


@dataclass(frozen=True, slots=True)
class Refused:
    """An answer that is missing or invalid, and may be asked for again."""

    type: str
    reason: str
    remedy: str | None = None
    """What a person can do about it. The model isn't told this."""
    is_final: bool = False
    """Whether asking again is useless."""


def call_of(effect: AskLatent, tool: Tool) -> LatentCall:
    params = tool.unbound(effect.call.params)
    return LatentCall(
        tool,
        params,
        effect.scoped,
        effect.alternatives,
        "",
        effect.left_out,
        effect.declining,
        effect.instructions,
    )


def kind_of(effect: AskLatent) -> tuple[object, ...]:
    """What the Calls of one pack have in common."""
    partition = tuple(sorted(effect.partition.items()))
    return effect.plans, effect.model, effect.timeout, effect.left_out, effect.instructions, partition


def usual_size(call: LatentCall, model: Model) -> int:
    """The largest pack for a Call where the plan doesn't say.

    A self-hosted model may well be a small one, which keeps its accuracy only by restating each Call whole.
    """
    is_too_long = model.is_self_hosted and len(to_json(call.params)) > QUOTED_LENGTH
    return 1 if is_too_long else model.batch


def most_calls(tool: Tool, limits: Limits, usual: int) -> int:
    """The largest pack that a Call to this Tool may be in."""
    return 1 if tool.delegate else min(filter(None, (tool.batch, limits.batch)), default=usual)


def visible_context(
    program: Program, left_out: Collection[str] = (), instructions: str | None = None
) -> list[Message]:
    """The plan's text and custom messages."""
    return [
        message
        for message in program.context_with(instructions)
        if message.type not in _NOT_FOR_LATENT_CALLS
        and message.name not in left_out
        and not (isinstance(message, Act) and message.turns_only)
    ]


async def request_for(
    calls: Sequence[LatentCall], programs: Sequence[Program], settings: ModelSettings, model: Model
) -> Request:
    context = (
        []
        if calls[0].tool.delegate
        else visible_context(programs[-1], calls[0].left_out, calls[0].instructions)
    )
    context.append(Pack(calls=keyed(calls), plain=model.small, may_quote=model.is_self_hosted))
    request = blank_request(context, settings, "latent", short=model.short_form)
    for name in calls[0].left_out:
        request = request.with_decision(
            name, "none", "its `_load` keeps it out, and a latent Call can't load it"
        )
    return await compose(request, programs)


async def ask(
    calls: Sequence[LatentCall],
    ids: tuple[str, ...],
    programs: Sequence[Program],
    settings: ModelSettings,
    gateway: Gateway,
    streaming: Callable[[Request], OnDraft | None] | None = None,
) -> list[Outcome | Refused]:
    model = gateway.models.get(settings)
    request = await request_for(calls, programs, settings, model)
    _check_fit(count_request(request), programs, model)
    reader = _PackReader(request, programs[-1])
    reader.on_draft = streaming(request) if streaming else None
    reply = await gateway.ask(request, reader, ids)
    if reply.is_discarded:
        is_final = reply.is_refusal and len(calls) == 1
        return [Refused("Refused", reply.problem or "", _remedy(reply), is_final)] * len(calls)
    reader.require({"output"})
    if not reply.problem:
        await reader.notify("", reader.properties)
    if reader.problem:
        return [Refused("BadResult", reply.problem or reader.problem, _remedy(reply))] * len(calls)
    added = {name: value for name, value in reader.properties.items() if name != "output"} or None
    verdicts = [reader.verdict(key, call, added, reply) for key, call in keyed(calls).items()]
    share = {"tokens": round(reply.usage.tokens / len(calls)), "cost": (reply.usage.cost or 0) / len(calls)}
    for outcome in (verdict for verdict in verdicts if isinstance(verdict, Outcome)):
        outcome.spent, outcome.is_stand_in = share, reply.is_from_fallback
    return verdicts


def _remedy(reply: Reply) -> str | None:
    return f"{reply.remedy}; {CHUNK_IT}" if reply.has_filled_window else reply.remedy


_SMALLEST_WINDOW: Final = 2000
_ESTIMATE_MARGIN: Final = 1.2


def _check_fit(size: int, programs: Sequence[Program], model: Model) -> None:
    """Near a model's own window the provider is the better judge, so the estimate gets a margin."""
    if window := window_for(programs, 0).tokens:
        fits = size <= window
    else:
        fits = size <= _SMALLEST_WINDOW or size <= (window := model.window) * _ESTIMATE_MARGIN
    if not fits:
        raise ModelError(
            f"its parameters, about {size:,} tokens, don't fit the window of {window:,}", "too_long"
        )


class _PackReader(ReplyValidator):
    @property
    def can_discard(self) -> bool:
        return True  # No answer is used before the reply has ended.

    def restart(self) -> None:
        super().restart()
        self.answers: JsonObject = {}
        self.has_acted = False

    async def take(self, name: str, inside: Position, value: Json) -> None:
        if name != "output":
            await super().take(name, inside, value)
        elif inside and isinstance(inside[0], str):
            # Two answers under one key may be for two Calls, so neither can be trusted.
            self.answers[inside[0]] = MISSING if inside[0] in self.answers else value
            self.has_acted = True
        elif not inside:
            self.answers = (value if isinstance(value, dict) else {}) | self.answers
            await self.announce(name, value)

    def verdict(
        self, key: str, call: LatentCall, added: JsonObject | None, reply: Reply
    ) -> Outcome | Refused:
        if (answer := self.answers.get(key, MISSING)) is MISSING:
            reason = reply.problem or "the reply had no single answer under this Call's key"
            return Refused("BadResult", reason, _remedy(reply))
        output = resolve(self.asked["output"], definitions_of(self.request.schema))
        schema = value_at(output, ("properties", key))
        if call.declining:
            first, failed = call.declining
            picked = value_at(answer, ["_outputPath"])
            if picked == failed:
                return _declined(answer.get("_output"), failed, added)
            if picked is not MISSING and not call.alternatives:
                if picked != first:
                    return Refused(
                        "BadResult", f"`_outputPath` must be {first} or {failed}, not {quote(picked)}"
                    )
                answer = answer.get("_output")
            if self.request.is_short and isinstance(schema, dict) and "anyOf" in schema:
                schema = (
                    schema["anyOf"][0] if call.alternatives else schema["anyOf"][0]["properties"]["_output"]
                )
        if schema is not MISSING and (complaint := self.validator(schema).complaint(answer, "the result")):
            return Refused("BadResult", complaint)
        if call.alternatives:
            return Outcome(answer["_output"], form="branch", target=answer["_outputPath"], properties=added)
        return Outcome(answer, properties=added)


def _declined(reason: Json, path: str, added: JsonObject | None) -> Outcome | Refused:
    if not isinstance(reason, str):
        return Refused("BadResult", f"the result for {path} must be the reason, as text, not {quote(reason)}")
    return Outcome({"type": "Declined", "message": reason}, form="branch", target=path, properties=added)

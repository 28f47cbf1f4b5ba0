"""One use of a Tool with known parameters: checked, approved, and done by code, a model, a person or a plan."""

from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Final, Literal

from agentrun.acts.delegate import input_for
from agentrun.acts.loop import LOAD
from agentrun.acts.output import spell_alternative
from agentrun.runtime.core.effects import AskLatent, AskPerson, Effect, RunActivity, UseCache
from agentrun.runtime.core.graph import Node
from agentrun.runtime.core.hooks import CallHooks
from agentrun.runtime.core.instructions import instructions_in
from agentrun.runtime.core.keys import digest_of
from agentrun.runtime.core.pausing import pause
from agentrun.runtime.core.reading import ReferenceReader, Skip
from agentrun.runtime.core.sharing import SharedParameters
from agentrun.schemas.call import Call
from agentrun.schemas.errors import Mistake
from agentrun.schemas.events import CallStarted
from agentrun.schemas.outcome import Failure, Outcome
from agentrun.schemas.result import Question
from agentrun.schemas.short import read_schema
from agentrun.schemas.values import MISSING, JsonObject, equal, overlap, spell, to_json, value_at

if TYPE_CHECKING:
    from agentrun.runtime.core.frame import Frame

ASK: Final = "std.ask"
SLEEP: Final = "std.sleep"


class Invocation:
    """One use of a Tool. A Call has one for each item of its `_each` and each round of its `_until`."""

    __slots__ = (
        "frame",
        "hooks",
        "item",
        "key",
        "node",
        "options",
        "params",
        "reader",
        "round",
        "scoped",
        "secrets",
        "shared",
        "tool",
    )

    def __init__(
        self,
        frame: "Frame",
        node: Node,
        reader: ReferenceReader,
        params: JsonObject,
        scoped: JsonObject,
        round: int,
        item: int | None,
        shared: SharedParameters | None = None,
    ) -> None:
        assert node.call.tool
        self.frame, self.node, self.reader, self.tool = frame, node, reader, node.call.tool
        self.params, self.scoped, self.secrets = params, scoped, node.call.secrets
        self.round, self.item, self.shared = round, item, shared
        self.key = ""
        self.options: JsonObject | None = None
        self.hooks = CallHooks(self) if frame.call_acts else None

    @property
    def id(self) -> str:
        if self.item is None and not self.round:
            return self.node.record.id
        item = "" if self.item is None else f"/{self.item}"
        return f"{self.node.record.id}{item}{f'~{self.round + 1}' if self.round else ''}"

    async def perform(self) -> Outcome:
        node, tool, record = self.node, self.tool, self.node.record
        if tool.withheld and node.call.by_model:
            self._refuse_withheld()
        self._take(self.params)
        scoped, params = self.scoped, tool.presets | self.params if tool.presets else self.params
        if self.shared and self.frame.run.spec.digests_items:
            scoped, params = self.shared.digested(scoped), self.shared.digested(params)
        identity: list[object] = [
            record.turn,
            record.instance,
            self.item,
            self.round,
            tool.name,
            scoped,
            params,
        ]
        if tool.is_latent:
            identity += [tool.description, tool.parameters, tool.output, tool.examples, self._alternatives()]
        if self.options:
            self._check_options(self.options)
            identity.append(self.options)
        if node.setbacks:
            identity.append(node.setbacks)
        self.key = self.frame.key_for(identity)

        if self.hooks:
            return await self._perform_with_hooks(self.hooks)
        is_edited = await self._be_approved()
        self._note_start()
        return await self._carry_out(is_edited)

    async def _perform_with_hooks(self, hooks: CallHooks) -> Outcome:
        """An Act's answer takes the place of the Tool, and never of the approval."""
        await hooks.before()
        release = self.frame.release
        if hooks.reasons and self.node.call.by_model and release and (reason := await release):
            raise Skip(reason, self.node)
        if is_edited := await self._be_approved(hooks.reasons):
            await hooks.after_edit(self.key)
        self._note_start()
        return await hooks.after(hooks.answer or await self._carry_out(is_edited or hooks.has_changed))

    def _note_start(self) -> None:
        if (record := self.node.record).started is None:
            record.started = 0.0
            self.frame.run.machine.emit(CallStarted(record))

    def _carry_out(self, is_edited: bool) -> Awaitable[Outcome]:
        if self.tool.is_delegate:
            return self._delegate()
        if self.tool.activity == ASK:
            return self._ask()
        if self.tool.activity == SLEEP:
            return self._sleep()
        return self._run_activity() if self.tool.activity else self._work_out(is_edited)

    async def _delegate(self) -> Outcome:
        frame = self.frame
        if not self.tool.cache or frame.once:
            return self._checked(await frame.delegate(self))
        key = f"{self.key}:cache"
        looking = UseCache(
            key,
            frame.lineage,
            self.call(),
            self.scoped,
            self.tool.model or frame.model,
            partition=frame.run.partition,
        )
        if (found := await self._perform(looking)).saved is not None:
            return self._checked(found)
        result = (outcome := self._checked(await frame.delegate(self))).as_json()
        await self._perform(replace(looking, key=f"{key}={digest_of(result)}", result=result))
        return outcome

    async def _work_out(self, is_edited: bool) -> Outcome:
        if not is_edited and self._has_sound_inline_result():
            self.node.is_inline = True
            return self._checked(Outcome(self.node.call.inline))
        return await self._ask_model()

    def _refuse_withheld(self) -> None:
        """The schema that the model was given has refused them already, unless it takes any parameter."""
        tool = self.tool
        if tool.parameters.get("additionalProperties") is not False:
            for key in sorted(tool.withheld & self.params.keys() - tool.bind.keys()):
                raise Failure("BadParameters", f"`{tool.name}` doesn't take `{key}` from a model")

    def _check_options(self, options: JsonObject) -> None:
        for name, key in self.tool.call_keys.items():
            if name in options and (complaint := key.validator.complaint(options[name], name)):
                raise Failure("BadParameters", complaint)

    def change(self, params: JsonObject) -> None:
        """Run with other parameters. A secret stays one only where its name is left as it was."""
        self.secrets = tuple(
            (at, name) for at, name in self.secrets if value_at(params, at) == value_at(self.params, at)
        )
        self._take(params)

    def _take(self, params: JsonObject) -> None:
        tool, call = self.tool, self.node.call
        if tool.is_delegate and "input" in self.scoped:
            params = input_for(params, self.scoped, tool.parameters)
        if self.shared and (checked := self.shared.checked(params)):
            self.params = checked
            return
        self.params = tool.with_defaults(params)
        if call.each is None:
            self.node.record.params = self.params
        unknown = dict(self.secrets) if self.secrets else ()
        if complaint := tool.parameter_validator.complaint(self.params, tool.name, unknown):
            raise Failure("BadParameters", complaint)
        if self.shared and not self.secrets:
            self.shared.note_valid(params, self.params)

    def call(self) -> Call:
        call, record, key = self.node.call, self.node.record, self.frame.idempotency_key(self.key)
        return Call(
            self.tool.name,
            self.params,
            self.id,
            key,
            record.instance,
            record.reasoning,
            call.by_model,
            tuple(map(spell, call.scopes)) if call.scopes else (),
            self.options or {},
        )

    def _checked(self, outcome: Outcome) -> Outcome:
        if complaint := self.tool.result_validator.complaint(outcome.value, "the result"):
            raise Failure("BadResult", complaint)
        return outcome

    async def _perform(self, effect: Effect) -> Outcome:
        outcome = await self.frame.run.machine.perform(effect, self.frame.scope)
        if not isinstance(effect, AskPerson):
            self.note_time(outcome.started, outcome.ended)
        if outcome.saved is not None:
            self._note_hit()
        if isinstance(effect, AskLatent) and self.tool.classifier:
            self._note_answerer(outcome)
        if error := outcome.error:
            if isinstance(effect, AskPerson):
                self.node.is_rejected, self.node.decision = True, f"a person rejected it: {error['message']}"
            raise Failure(error["type"], error["message"], error.get("status"), (effect.key,))
        return outcome

    def _note_hit(self) -> None:
        node = self.node
        node.cache_hits += 1
        is_one_of_many = node.call.each is not None or node.call.until is not None
        node.record.note = f"{node.cache_hits:,} from the cache" if is_one_of_many else "from the cache"

    def _note_answerer(self, outcome: Outcome) -> None:
        """A Call with many items is the classifier's only if all of them are."""
        node, record = self.node, self.node.record
        node.asked, node.classified = node.asked + 1, node.classified + bool(outcome.via)
        record.via = "classifier" if node.classified == node.asked else self.tool.via
        if node.asked > 1:
            record.note = f"{node.classified:,} of {node.asked:,} from the classifier"

    def note_time(self, started: float, ended: float) -> None:
        record = self.node.record
        if not started:
            return
        if record.started:
            started, ended = min(started, record.started), max(ended, record.started + (record.seconds or 0))
        elif ended < started:  # The clock was set back.
            ended = started
        record.started, record.seconds = started, round((ended - started) * 1e6) / 1e6

    async def _be_approved(self, reasons: Sequence[str] = ()) -> bool:
        """Whether a person changed the parameters. `reasons` are those of the Acts that ask for approval."""
        call, confirm = self.node.call, self.tool.confirm
        need: Literal["always", "if_risky", "if_confirming"] = "if_confirming"
        if call.confirm:
            confirm = not await self.reader.binding(params=self.params).is_surely_false(call.confirm)
        if confirm or reasons:
            need = "always"
        elif confirm is None and call.by_model and self.tool.name in self.frame.program.risky:
            need = "if_risky"
        elif not self.frame.run.spec.confirming:
            return False
        question = Question(
            "approve", self.call(), self.tool.editable_parameters, " ".join(filter(None, reasons))
        )
        key = f"{self.hooks.version if self.hooks else self.key}?"
        return await self._approval(AskPerson(key, self.frame.program.address, question, need, self.key))

    async def _approval(self, effect: AskPerson) -> bool:
        edited = (await self._perform(effect)).value
        if effect.need == "always" or self.frame.program.risky.get(self.tool.name):
            self.node.decision = self.node.decision or "approved"
        if edited is None or equal(edited, self.params):
            return False
        self.change(edited | {key: self.params[key] for key in self.tool.bind})
        self.node.decision = self.node.record.note = (
            f"a person changed the parameters to {to_json(self.tool.unbound(self.params))}"
        )
        return True

    async def _run_activity(self) -> Outcome:
        call, frame = self.node.call, self.frame
        once = self.tool.once or frame.once
        serial = (self.node.record.instance or frame.instance or "") if frame.is_serial(call) else None
        retries = 0 if once else call.retries
        effect = RunActivity(
            self.key,
            frame.program.address,
            self.call(),
            self.scoped,
            self.secrets,
            retries,
            call.timeout,
            once,
            serial,
            self._as_written() if once else None,
            frame.lineage[:-1],
            frame.run.partition,
        )
        attempt = 1
        while (outcome := await self._perform(effect)).form == "unknown":
            attempt += 1
            key = f"{self.key}#{attempt}"
            question = Question("repeat", self.call(), self.tool.editable_parameters, outcome.value or "")
            asking = AskPerson(f"{key}?", frame.program.address, question, subject=key)
            if await self._approval(asking) and self.hooks:
                await self.hooks.after_edit(key)
            effect = replace(effect, key=key, call=self.call(), secrets=self.secrets)
        if self.tool.activity == LOAD:
            frame.asked.append((self.node.record.turn, self.params["name"]))
        return outcome

    def _as_written(self) -> tuple[str, str]:
        """Digests of the Call with its references unresolved, and of its item."""
        call = self.node.call
        if call.by_model:  # A model that is asked again may word the same Call otherwise.
            return digest_of([call.name]), ""
        item = self.reader.bound.get("item")
        return digest_of([call.name, call.params.value]), digest_of([self.round, item])

    async def _sleep(self) -> Outcome:
        seconds, timeout = self.params["seconds"], self.node.call.timeout
        self.note_time(*await pause(self.frame, self.key, min(seconds, timeout or seconds)))
        if timeout and timeout < seconds:
            raise Failure("TimeoutError", f"no result within {timeout:g} s")
        return Outcome(seconds)

    async def _ask(self) -> Outcome:
        try:
            schema = read_schema(self.params.get("schema") or "string", self.frame.program.named_schemas)
        except Mistake as mistake:
            raise Failure("BadParameters", str(mistake)) from None
        question = Question("answer", self.call(), schema)
        outcome = await self._perform(AskPerson(self.key, self.frame.program.address, question))
        self.node.decision = f"a person answered {to_json(outcome.value)}"
        return self._checked(outcome)

    def _alternatives(self) -> tuple[str, ...]:
        choices = self.node.call.destination.choices
        return tuple(map(spell_alternative, choices)) if len(choices) > 1 and self.item is None else ()

    def _declining(self) -> tuple[str, str] | None:
        destination = self.node.call.destination
        if destination.catching is None or (failed := destination.declining) is None:
            return None
        return spell_alternative(destination.choices[0]), spell_alternative(failed)

    def _has_sound_inline_result(self) -> bool:
        """An inline result for anything that the model hadn't seen is a guess."""
        node, call = self.node, self.node.call
        if call.inline is MISSING or not call.by_model:
            return call.inline is not MISSING
        views = node.reads | node.scopes
        is_guess = (
            bool(call.each or call.until)
            or ("_outputPath" in self.tool.fixed and bool(self._alternatives() or self._declining()))
            or any(view.is_set and view.computed for view in views.values())
            or any(overlap(path, unseen) for path in views for unseen in self.frame.unseen)
        )
        if is_guess:
            node.record.note = "its inline `_output` was a guess, so it was worked out afresh"
        return not is_guess

    async def _ask_model(self) -> Outcome:
        node, frame = self.node, self.frame
        effect = AskLatent(
            self.key,
            frame.lineage,
            self.call(),
            self.scoped,
            self.tool.model or frame.model,
            self._alternatives(),
            (*frame.order, node.index, self.item or 0),
            node.call.retries,
            node.call.timeout,
            frame.left_out(node.record, self.tool),
            self._declining(),
            instructions_in(frame.program, frame.data[node.record.instance]),
            frame.run.partition,
        )
        outcome = await self._perform(effect)
        node.record.properties = outcome.properties
        choices = node.call.destination.choices
        if outcome.form == "plain" and choices and choices[0] is not node.call.destination.alternatives[0]:
            return replace(outcome, form="branch", target=spell_alternative(choices[0]))
        return outcome

"""What one caller can do to the runs of the served plans. Another's run is one that doesn't exist."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from hashlib import sha256
from pathlib import Path

import anyio.to_thread

from agentrun.acts.session import message_field
from agentrun.runtime.batch.sources import keep_rows
from agentrun.runtime.batch.spec import batch_spec
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.core.starting_data import starting_data
from agentrun.runtime.journal.entries import DECIDED, Decided
from agentrun.runtime.journal.events import Journal
from agentrun.runtime.journal.store import until_free
from agentrun.runtime.launch.prepared import PreparedRun, in_session, new_spec, prepare_run
from agentrun.runtime.launch.questions import record, waiting_in
from agentrun.runtime.launch.resuming import GiveAnswers, held_run
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.serve.batch_bodies import NewBatch
from agentrun.runtime.serve.bodies import NewRun, Refusal, RunState
from agentrun.runtime.serve.callers import Caller
from agentrun.runtime.serve.dispatcher import Dispatcher
from agentrun.runtime.serve.history import History
from agentrun.runtime.serve.live import Live
from agentrun.runtime.serve.live_batch import LiveBatch
from agentrun.runtime.serve.live_run import LiveRun
from agentrun.runtime.serve.run_state import WatchedRun
from agentrun.runtime.serve.uploads import Upload, read_upload
from agentrun.schemas.errors import Mistake, PlanError, Problem, suggest
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.result import Question
from agentrun.schemas.shapes import schema_at
from agentrun.schemas.values import JsonObject, equal, quote, to_json

Decide = Callable[[Question], Outcome]

log = logging.getLogger("agentrun")


class Runs:
    """The server's runs as one caller sees them. Each request has its own, so no route can reach past it."""

    def __init__(self, dispatcher: Dispatcher, caller: Caller) -> None:
        self.caller, self.plans, self.store = caller, dispatcher.plans, dispatcher.store
        self.history = History(dispatcher.store, dispatcher.plans, caller)
        self._dispatcher = dispatcher

    @property
    def is_closing(self) -> bool:
        return self._dispatcher.is_closing

    def live(self, id: str) -> Live | None:
        """The run, if this server is driving it."""
        live = self._dispatcher.live.get(id)
        return live if live and self.caller.may_see(live.watched.state.caller) else None

    def plan(self, name: str) -> PlanBundle:
        if name not in self.plans:
            raise Refusal(404, Problem(f"no plan {quote(name)} is served", suggest(name, self.plans)))
        return self.plans[name]

    async def watched(self, id: str) -> WatchedRun:
        if live := self.live(id):
            return live.current()
        return await anyio.to_thread.run_sync(self.history.watched, id)

    async def waiting(self) -> list[RunState]:
        """Those with a question for a person, the oldest first."""
        found = {state.id: state for state in await anyio.to_thread.run_sync(self.history.waiting)}
        found |= {id: live.current().state for id in self._dispatcher.live if (live := self.live(id))}
        return sorted((state for state in found.values() if state.waiting), key=lambda state: state.created)

    def fixed_for(self, bundle: PlanBundle) -> JsonObject:
        """The values that the caller's key sets, apart from those that this plan has no place for."""
        schema = bundle.root.schemas.get("input", True)
        return {
            name: value
            for name, value in self.caller.fixed.items()
            if schema_at(schema, (name,)) is not False
        }

    def input_schema(self, bundle: PlanBundle) -> JsonObject | None:
        """Of what the caller may choose."""
        if not ((schema := bundle.root.schemas.get("input")) and (fixed := self.fixed_for(bundle))):
            return schema
        properties = {name: part for name, part in schema.get("properties", {}).items() if name not in fixed}
        return schema | {
            "properties": properties,
            "required": [n for n in schema.get("required", ()) if n not in fixed],
        }

    def spec_for(self, bundle: PlanBundle, input: JsonObject, key: str | None) -> RunSpec:
        """A new run of the caller's. `key` is their idempotency key."""
        for name, value in (fixed := self.fixed_for(bundle)).items():
            if name in input and not equal(input[name], value):
                raise Refusal(403, Mistake(f"`{name}` is fixed by your key", "leave it out", (name,)))
        ticket = key and sha256(to_json([self.caller.name, key]).encode()).hexdigest()
        try:
            return new_spec(bundle, input | fixed).changed(caller=self.caller.name, ticket=ticket)
        except PlanError as error:
            raise Refusal(422, *error.problems) from None

    async def start(self, asked: NewRun, key: str | None) -> WatchedRun:
        spec = self.spec_for(bundle := self.plan(asked.plan), asked.input, key)
        try:
            if asked.session is not None:
                spec = in_session(spec, bundle, asked.session).changed(
                    session=self.caller.prefix + asked.session,
                    message_field=message_field(self.input_schema(bundle)),
                )
        except PlanError as error:
            raise Refusal(422, *error.problems) from None
        if mistakes := starting_data(bundle.root, spec.data)[1]:
            raise Refusal(422, *mistakes)
        return await self._begin(bundle, spec)

    async def start_batch(self, asked: NewBatch, key: str | None) -> WatchedRun:
        spec, upload = await self.read(asked, key)
        return await self._begin(self.plan(asked.plan), spec, partial(keep_rows, upload.rows))

    async def read(self, asked: NewBatch, key: str | None = None) -> tuple[RunSpec, Upload]:
        """The batch that is asked for, and its rows. Nothing is stored."""
        spec = self.spec_for(bundle := self.plan(asked.plan), asked.input, key)
        try:
            upload = await anyio.to_thread.run_sync(read_upload, asked, bundle, spec, self.fixed_for(bundle))
            return batch_spec(bundle, spec, self._dispatcher.options, upload.batching), upload
        except PlanError as error:
            raise Refusal(422, *error.problems) from None

    async def _begin(
        self, bundle: PlanBundle, spec: RunSpec, fill: Callable[[Journal], None] = lambda journal: None
    ) -> WatchedRun:
        await until_free(self.store)
        if earlier := self.history.repeated_by(bundle, spec):
            return await self.watched(earlier)
        self._dispatcher.check_has_room()
        with ExitStack() as held:
            prepared = held.enter_context(prepare_run(bundle, spec, self._dispatcher.options, fill=fill))
            return self._dispatcher.launch(_live(prepared), held).current()

    async def resume(self, id: str, give_answer: GiveAnswers | None = None) -> Live:
        bundle = await self._plan_of_resting(id)
        self._dispatcher.check_has_room()
        return self._resumed(id, bundle, give_answer)

    async def _plan_of_resting(self, id: str) -> PlanBundle:
        await until_free(self.store)
        if self.live(id):
            raise Refusal(409, Problem(f"the run {id} is running"))
        with self.history.opened(id) as stored:
            return stored.bundle

    def _resumed(self, id: str, bundle: PlanBundle, give_answer: GiveAnswers | None) -> Live:
        with ExitStack() as held:
            run = held.enter_context(held_run(self.store, id))
            _check_is_ours(run.spec)
            return self._dispatcher.launch(
                _live(run.resume(self._dispatcher.options, bundle, give_answer)), held
            )

    def resume_interrupted(self) -> None:
        """Those that a server's stop or death cut short. They were accepted once, so the line has no bound for them."""
        for id, bundle in self.history.cut_short():
            try:
                self._resumed(id, bundle, None)
            except (Refusal, PlanError) as error:
                log.warning("the run %s isn't resumed: %s", id, error.args[0].message)

    async def answer(self, id: str, key: str, decide: Decide) -> Live:
        while live := self.live(id):
            await live.until_it_can_take(key)
            if not live.ended.is_set():
                questions = live.questions()
                if live.answer(key, outcome := self._decided(questions, key, decide)):
                    self._sign(live.journal, key, questions[key], outcome)
                    live.journal.commit()
                    return live
            await live.ended.wait()

        def give(journal: Journal) -> None:
            if journal.is_cancelled:
                raise Refusal(409, Problem(f"the run {id} was cancelled", "resume it to be asked again"))
            waiting = {item.key: item for item in waiting_in(journal)}
            outcome = self._decided({item.key: item.question for item in waiting.values()}, key, decide)
            record(journal, [waiting[key]], lambda _: outcome)
            self._sign(journal, key, waiting[key].question, outcome)

        return await self.resume(id, give)

    def _decided(self, questions: Mapping[str, Question], key: str, decide: Decide) -> Outcome:
        if key not in questions:
            hint = "it has been answered, or its Call has changed: look at the run's `waiting` again"
            raise Refusal(409, Problem(f"the question {quote(key)} isn't waiting", hint))
        if questions[key].kind != "answer" and not self.caller.may_approve:
            raise Refusal(
                403, Problem("your key may not approve or reject Calls", "ask the server's operator")
            )
        try:
            return decide(questions[key])
        except Mistake as mistake:
            raise Refusal(422, mistake) from None

    def _sign(self, journal: Journal, key: str, question: Question, outcome: Outcome) -> None:
        decided = Decided(call=question.call.id, verdict="approved", by=self.caller.name, time=time.time())
        if outcome.error or question.kind == "answer":
            decided["verdict"] = "rejected" if outcome.error else "answered"
        journal.append(0, DECIDED, key, decided, durable=True)

    async def cancel(self, id: str) -> WatchedRun:
        if live := self.live(id):
            live.cancel(self.caller.name)
            await live.ended.wait()
        state = (await self.watched(id)).state
        # A batch may have failed in some rows, and wait in others.
        if (status := state.status) == "waiting" or (status == "failed" and state.waiting):
            bundle = await self._plan_of_resting(id)
            self._dispatcher.check_is_open()
            (live := self._resumed(id, bundle, lambda journal: None)).cancel(
                self.caller.name, once_begun=True
            )
            await live.ended.wait()
        if live is None:
            cause = "another process is running it" if status == "running" else f"it is {status}"
            raise Refusal(409, Problem(f"the run {id} can't be cancelled: {cause}"))
        return live.current()


def _live(prepared: PreparedRun) -> Live:
    return LiveBatch(prepared) if prepared.spec.batch else LiveRun(prepared)


def _check_is_ours(spec: RunSpec) -> None:
    """Refuse to resume a run that the command began in a way that this server can't carry on."""
    differences = {
        "in another folder": Path(spec.folder) != Path.cwd(),
        "on Temporal": spec.engine != "local",
        "with --latent": spec.latent,
        "with -o": spec.out,
    }
    for how, is_so in differences.items():
        if is_so:
            hint = f"go on with the command: `agentrun resume {spec.id}`"
            raise Refusal(409, Problem(f"the run {spec.id} was started {how}", hint))

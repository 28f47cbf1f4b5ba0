"""Gathering all that could change a Call's result, as a digest that is the same from run to run.

It leaves out where the Call stands: its run, its row, its place in a list and its neighbours in a pack.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, Final

from agentrun.acts.packs import LatentCall
from agentrun.runtime.builtin.meaning.act import embedder_in
from agentrun.runtime.builtin.std.places import working_folder
from agentrun.runtime.context.compose import has_custom_handlers
from agentrun.runtime.context.run_scope import current_scope
from agentrun.runtime.core.effects import AskLatent, RunActivity, UseCache
from agentrun.runtime.core.keys import fields_of, stable_text
from agentrun.runtime.core.program import ROOT, Program, reached_from
from agentrun.runtime.engine import packs
from agentrun.runtime.models.choice import settings_in
from agentrun.runtime.models.gateway import Gateway
from agentrun.runtime.support.code import digest_of_code, files_named
from agentrun.runtime.support.signatures import signature_of
from agentrun.schemas.act import HOOKS, Act
from agentrun.schemas.registry import is_built_in
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.tool import Tool

_REPETITION: Final = re.compile(r"[~^]\d+")
"""In a Call's id, a later round of `_until` or a later attempt of a delegate. Each is asked anew on purpose."""
_ENV: Final = re.compile(r"[†$]env\.([\w-]+)")
_SECRET: Final = re.compile(r"[†$]secret\.([\w-]+)")
_NOT_FOR_THE_ANSWER: Final = {"api_key_env", "fallback", "price", "timeout"}


class Causes:
    """Makes the fingerprints of one run's Calls. What many Calls have in common is worked out once."""

    def __init__(self, programs: Mapping[str, Program], gateway: Gateway) -> None:
        self._programs, self._gateway = programs, gateway
        self.has_pack_size = False
        """Whether the size of a latent Call's pack counts too."""
        self._common: dict[tuple[object, ...], str] = {}

    async def fingerprint(self, effect: RunActivity | AskLatent | UseCache) -> str:
        call, programs = effect.call, [self._programs[address] for address in effect.plans]
        tool = programs[-1].tools[call.tool]
        if isinstance(effect, AskLatent):
            common = await self._of_latent(effect, tool, programs)
        else:
            model = effect.model if isinstance(effect, UseCache) else None
            if (kind := (effect.plans, tool.name, model)) not in self._common:
                causes = (
                    self._of_delegate(tool, programs, model)
                    if tool.is_delegate
                    else self._of_activity(tool, programs[-1])
                )
                self._common[kind] = _digest(causes)
            common = self._common[kind]
        repetitions = (
            [_REPETITION.findall(part) for part in call.id.split(".")] if _REPETITION.search(call.id) else []
        )
        secrets = (
            [os.environ.get(name) for _, name in effect.secrets] if isinstance(effect, RunActivity) else []
        )
        causes = [
            common,
            dict(sorted(call.params.items())),
            call.options,
            effect.scoped,
            secrets,
            repetitions,
        ]
        return _digest([*causes, effect.partition] if effect.partition else causes)

    async def _of_latent(self, effect: AskLatent, tool: Tool, programs: Sequence[Program]) -> str:
        """The request that the Call would have to itself, which shows what every handler makes of it."""
        call, settings = packs.call_of(effect, tool), self._gateway.models.settings_for(effect.model)
        size = 0
        if self.has_pack_size:
            usual = packs.usual_size(call, self._gateway.models.get(settings))
            size = packs.most_calls(tool, self._gateway.budget.limits, usual)
        kind = (
            effect.plans,
            tool.name,
            settings,
            effect.alternatives,
            effect.left_out,
            effect.declining,
            effect.instructions,
            size,
        )
        if has_custom_handlers(packs.visible_context(programs[-1], effect.left_out), programs):
            if kind not in self._common:
                self._common[kind] = _digest([_code_of(programs), _own_messages(programs), size])
            return _digest([self._common[kind], await self._of_request(call, programs, settings)])
        if kind not in self._common:  # The built-in handlers treat all parameters alike.
            blank = replace(call, params={}, scoped={})
            self._common[kind] = _digest([await self._of_request(blank, programs, settings), size])
        return self._common[kind]

    async def _of_request(
        self, call: LatentCall, programs: Sequence[Program], settings: ModelSettings
    ) -> object:
        request = await packs.request_for([call], programs, settings, self._gateway.models.get(settings))
        attachments = [each.url for each in request.attachments]
        model = self._of_model(settings_in(request.config))
        return [request.messages, request.schema, attachments, model, _of_tool(call.tool)]

    def _of_model(self, settings: ModelSettings) -> str:
        if (kind := (settings,)) not in self._common:
            self._common[kind] = _digest(list(map(self._of_one_model, settings.with_fallbacks())))
        return self._common[kind]

    def _of_one_model(self, settings: ModelSettings) -> object:
        model = self._gateway.models.get(settings)
        code = digest_of_code([], [model.stream], self._programs[ROOT].loaded_at)
        named = [*_ENV.findall(str(settings.headers)), *_SECRET.findall(settings.base_url or "")]
        return [
            settings.model_dump(exclude=_NOT_FOR_THE_ANSWER),
            model.revision,
            code,
            list(map(os.environ.get, named)),
        ]

    def _of_activity(self, tool: Tool, program: Program) -> object:
        function = program.registry.activities[tool.activity]
        server = program.servers.get(tool.activity.partition(".")[0])
        takes_run = bool(signature_of(function).run_annotation)
        causes = [_of_tool(tool), _code_of([program]), program.folder, working_folder.get(None)]
        return [
            *causes,
            server and [server.model_dump(), _environment(program)],
            takes_run and _unknown_deps(),
            *([embedder.identity] if takes_run and (embedder := embedder_in(program.context)) else []),
        ]

    def _of_delegate(self, tool: Tool, callers: Sequence[Program], model: ModelSettings | None) -> object:
        inside = list(reached_from(tool, self._programs))
        named = [
            model,
            *(each.model for each in inside),
            *(t.model for each in inside for t in each.tools.values()),
        ]
        asks_a_model = any(each.has_loop or any(t.is_latent for t in each.tools.values()) for each in inside)
        models = [self._of_model(self._gateway.models.settings_for(each)) for each in named if asks_a_model]
        plans = [
            [
                each.file.model_dump(warnings=False),
                list(map(fields_of, each.context)),
                list(map(_of_tool, each.tools.values())),
                _environment(each),
                [_stamp(file) for file, _ in each.files],
                *filter(None, [each.imported_tools]),
            ]
            for each in inside
        ]
        code = _code_of([*callers, *inside])
        return [
            _of_tool(tool),
            plans,
            models,
            code,
            _own_messages(callers),
            working_folder.get(None),
            _unknown_deps(),
        ]


def _of_tool(tool: Tool) -> object:
    return [
        tool.name,
        tool.description,
        tool.parameters,
        tool.output,
        tool.examples,
        tool.activity,
        tool.presets,
    ]


def _code_of(programs: Sequence[Program]) -> str:
    files: list[Path] = []
    functions: list[Any] = []
    for program in programs:
        for name in [*program.file.imports, *program.imported_code]:
            if name.lower().endswith((".yaml", ".yml")):
                continue  # What it defines is in the Tools.
            files += [program.folder / name] if name.endswith(".py") else files_named(name, program.folder)
        functions += [program.registry.activities.get(tool.activity) for tool in program.tools.values()]
        functions += [handler.function for handler in program.registry.handlers.values()]
        functions += [getattr(act, hook) for act in program.context if isinstance(act, Act) for hook in HOOKS]
    return digest_of_code(files, functions, min(program.loaded_at for program in programs))


def _own_messages(programs: Sequence[Program]) -> list[str]:
    """Those of users' types, whose hooks may judge a reply without showing in the request."""
    return [
        fields_of(message)
        for program in programs
        for message in program.context
        if message.type in program.custom_handlers or not is_built_in(type(message))
    ]


def _environment(program: Program) -> list[str | None]:
    return [os.environ.get(name) for name in sorted(program.env_names | program.secret_names)]


def _unknown_deps() -> str:
    """Nothing shows whether two runs' `deps` are alike, so what may have read them is shared with no other run."""
    scope = current_scope()
    return "" if scope.deps is None else scope.run_id


def _stamp(file: Path) -> object:
    with suppress(OSError):
        return file, file.stat().st_size, file.stat().st_mtime_ns
    return file


def _digest(causes: object) -> str:
    return blake2b(stable_text(causes).encode(), digest_size=20).hexdigest()

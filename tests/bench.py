"""Runs plans that are given as text, in this process, with a few activities at hand."""

import json
from collections import defaultdict
from typing import Any

import anyio
import pytest

import agentrun
from agentrun import Activity, Branch, Context, PlanError, RunFailed


class Bench:
    def __init__(self, shell):
        self.shell, self.write = shell, shell.write
        self.notes = []
        """What `note` was given, in order."""
        self._noted = defaultdict(anyio.Event)
        for activity in (add, boom, choose, peek, self.note, self.once_noted):
            Activity.register(activity)

    async def note(self, value: Any) -> Any:
        self.notes.append(value)
        self._noted[str(value)].set()
        return value

    async def once_noted(self, mark: str, value: Any = None, fail: bool = False) -> Any:
        """Ends only after another Call has noted the mark."""
        with anyio.fail_after(20):
            await self._noted[mark].wait()
        for _ in range(20):
            await anyio.lowlevel.checkpoint()
        if fail:
            raise ValueError("it broke late")
        return value

    def load(self, plan, **options):
        self.write({"plan.yaml": plan})
        return agentrun.load("plan.yaml", **options)

    def run(self, plan, input=None, *, latent=None, turns=None, **options):
        """The Result, of a failed run too. `latent` and `turns` are the model's script."""
        if latent or turns:
            self.write({"script.yaml": {"latent": latent or [], "turns": turns or []}})
            options["model"] = "script:script.yaml"
        self.write({"plan.yaml": plan})
        return ending(agentrun.run, "plan.yaml", input, trace="trace.jsonl", **options)

    def output(self, plan, input=None, **options):
        result = self.run(plan, input, **options)
        assert result.status == "done", result.errors
        return result.output

    def failure(self, plan, input=None, **options):
        """The first error of a run that fails."""
        result = self.run(plan, input, **options)
        assert result.status == "failed"
        return f"{result.errors[0].type}: {result.errors[0].message}"

    def refusal(self, plan, input=None):
        with pytest.raises(PlanError) as refused:
            self.run(plan, input)
        assert not self.notes
        return str(refused.value)

    @property
    def requests(self):
        return [json.loads(line) for line in self.shell.read("trace.jsonl").split("\n") if line]

    def shown(self, number):
        """All that the model was sent in one request."""
        request = self.requests[number]
        texts = [message["content"] for message in request["messages"]]
        return "\n".join([*texts, json.dumps(request["schema"], ensure_ascii=False)])


def ending(start, *arguments, **options):
    try:
        return start(*arguments, **options)
    except RunFailed as failure:
        return failure.result


def statuses(result):
    return " ".join(call.status for call in result.calls)


async def add(a: int, b: int = 1) -> int:
    """Add two whole numbers."""
    return a + b


async def boom(message: str = "it broke") -> Any:
    raise ValueError(message)


async def choose(branch: str, value: Any = None) -> Any:
    return Branch(branch, value)


async def peek(context: Context) -> Any:
    return dict(context)

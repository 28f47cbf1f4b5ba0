"""The built-in Acts, activities and providers, which register as anyone's would."""

from functools import cache
from importlib import import_module
from typing import Any

from agentrun.schemas.activity import Activity
from agentrun.schemas.registry import Registration, by_module

_ACTS = (
    *(
        "activity",
        "advisor",
        "call",
        "data",
        "delegate",
        "digest",
        "expressions",
        "input",
        "instancing",
        "latent",
    ),
    *("loader", "loop", "meta", "output", "plan", "request", "scopes", "state", "text", "tool", "variables"),
)
_MODULES = (
    *(f"agentrun.acts.{act}" for act in _ACTS),
    "agentrun.runtime.builtin.load",
    "agentrun.runtime.builtin.skills",
    "agentrun.runtime.builtin.documents",
    "agentrun.runtime.builtin.meaning",
    "agentrun.runtime.builtin.memory",
    "agentrun.runtime.builtin.std",
    "agentrun.runtime.models.providers",
    "agentrun.runtime.models.script",
    __name__,
)


@Activity.register("std.ask")
def ask(question: str, schema: Any = "string") -> Any:
    """Ask a person a question, and wait for an answer that fits the schema."""
    raise AssertionError("only its signature is used: the core puts the question to a person")


@cache
def built_in() -> tuple[Registration, ...]:
    return tuple(entry for module in _MODULES for entry in by_module[import_module(module).__name__])

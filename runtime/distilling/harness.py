"""The test harness for a crystallized Tool: a plan that calls only its function, and cases for that plan."""

from collections.abc import Sequence
from typing import Final

from agentrun.runtime.distilling.answers import Answer
from agentrun.runtime.distilling.function import fixed_values, parameters_of
from agentrun.runtime.files.yaml import MAX_PLAN_BYTES, dump_yaml
from agentrun.schemas.definitions import definitions_of, standalone
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import MISSING, JsonObject, clip, strings_in, to_compact_json, to_json

_HARNESS_HEADING: Final = "# This plan calls only one function, so that `agentrun test` can try it alone.\n"
_CASES_HEADING: Final = """\
# A model gave these outputs, and it may be wrong. Once you have checked one, remove its
# `by: model`, and the code must then give it.
"""
_LARGEST_ANSWER: Final = MAX_PLAN_BYTES // 100
_LONGEST_NAME: Final = 50


def harness_source(tool: Tool, module: str) -> str:
    """The input is the Tool's parameters, and the output is its result."""
    own = [each for each in parameters_of(tool) if each.key not in tool.bind]
    takes = {
        "type": "object",
        "properties": {each.key: _without_definitions(each.schema) for each in own},
        "required": [each.key for each in own if not each.may_be_absent and each.default is MISSING],
        "additionalProperties": False,
    }
    params = {each.key: _reference(each.key) + (" || null" if each.may_be_absent else "") for each in own}
    plan = {
        "imports": [module],
        "input": standalone(takes, definitions_of(tool.parameters)),
        "tools": {tool.name: {"_activity": tool.name, "_output": tool.result_schema}},
        "plan": [{"_tool": tool.name} | params | fixed_values(tool) | {"_outputPath": "†state.result"}],
        "return": "†state.result",
    }
    return _HARNESS_HEADING + dump_yaml(plan)


def _without_definitions(schema: object) -> object:
    return (
        {key: part for key, part in schema.items() if key != "$defs"} if isinstance(schema, dict) else schema
    )


def _reference(key: str) -> str:
    return f"†input.{key if key.isascii() and key.isidentifier() else to_json(key)}"


def usable(answers: Sequence[Answer], tool: Tool) -> tuple[list[Answer], list[str]]:
    """The answers that a case can hold, and a warning for each reason to leave some out."""
    keys = {each.key for each in parameters_of(tool)}
    listed = [answer for answer in answers if answer.params.keys() <= keys]
    small = [answer for answer in listed if len(_bytes_of(to_compact_json(list(answer)))) <= _LARGEST_ANSWER]
    left_out = {
        "have parameters that `properties` doesn't list": len(answers) - len(listed),
        f"are over {_LARGEST_ANSWER // 1000:,} kB": len(listed) - len(small),
    }
    return small, [f"{n:,} of the answers {why}, so those are left out" for why, n in left_out.items() if n]


def cases_source(answers: Sequence[Answer]) -> str:
    cases = (
        {"name": _name(number, answer.params), "by": "model", "input": answer.params, "output": answer.result}
        for number, answer in enumerate(answers, 1)
    )
    return _bytes_of("\n".join([_CASES_HEADING, *(dump_yaml([case]) for case in cases)])).decode()


def _bytes_of(text: str) -> bytes:
    """Half of a surrogate pair is always within quotes here, where YAML reads its escape."""
    return text.encode(errors="backslashreplace")


def _name(number: int, params: JsonObject) -> str:
    longest = max((text for _, text in strings_in(params)), key=len, default=to_json(params))
    return f"{number}. {clip(' '.join(longest.split()), _LONGEST_NAME)}".strip()

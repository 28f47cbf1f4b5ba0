"""`std.set` and `std.format`. They are coroutines only so that they need no thread."""

import re
from typing import Any

from agentrun.runtime.files.text import spell_size
from agentrun.runtime.std.errors import TemplateError, TooLarge
from agentrun.schemas.errors import suggest
from agentrun.schemas.values import MAX_VALUE_BYTES, quote, to_text

_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")


async def set_value(value: Any) -> Any:
    """Give back `value` unchanged, so that it can be stored."""
    return value


async def format_template(template: str, **values: Any) -> str:
    """Replace each {name} in `template` with the parameter of that name. Write {{ and }} for braces."""
    texts = {f"{{{name}}}": to_text(value) for name, value in values.items()} | {"{{": "{", "}}": "}"}
    pieces = _BRACES.split(template)
    for index in range(1, len(pieces), 2):
        if pieces[index] not in texts:
            hint = suggest(pieces[index].strip("{}"), values, "the parameters are")
            remedy = "; ".join(filter(None, ["write {{ and }} for braces", hint]))
            raise TemplateError(f"{quote(pieces[index])} in the template names no parameter: {remedy}")
        pieces[index] = texts[pieces[index]]
    if sum(map(len, pieces)) > MAX_VALUE_BYTES:
        raise TooLarge(f"the text would be larger than the limit of {spell_size(MAX_VALUE_BYTES)}")
    return "".join(pieces)

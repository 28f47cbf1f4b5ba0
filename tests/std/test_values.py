import pytest

import agentrun.runtime.builtin.std  # noqa: F401
from agentrun.runtime.builtin.std.errors import TemplateError
from agentrun.runtime.builtin.std.risks import ALWAYS_RISKY, SERIAL, SOMETIMES_RISKY
from agentrun.runtime.builtin.std.values import format_template
from agentrun.schemas.registry import by_module

pytestmark = pytest.mark.anyio


def test_importing_the_package_registers_every_tool():
    names = {registration.name for registration in by_module["agentrun.runtime.builtin.std"]}
    harmless = {"std.set", "std.format", "std.chunk", "std.now", "std.fail", "std.sleep", "std.sql"}
    assert names == {*harmless, *ALWAYS_RISKY, *SOMETIMES_RISKY, *SERIAL}


async def test_each_name_is_replaced_once_and_data_as_json():
    values = {"a": "{b}", "b": [True, None], "first-name": "é"}
    assert await format_template("{a} {{{b}}} {{a}} {first-name}", **values) == "{b} {[true, null]} {a} é"


@pytest.mark.parametrize("template", ["{nmae}", "{}", "{name.upper}", "{name!r}", "{name:>5}", "{name", "}"])
async def test_any_other_braces_fail(template):
    with pytest.raises(TemplateError, match="names no parameter"):
        await format_template(template, name="x")

"""Functions as people write them work as activities."""

import functools
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from pathlib import Path
from threading import Lock
from typing import Annotated, NotRequired, TypedDict, Unpack

import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    Field,
    SecretStr,
    StrictInt,
    model_validator,
    validate_call,
)

import agentrun
from agentrun import Activity, Call

DAY = "2026-01-02"
DONE = {"calls": [], "output": "done"}


class Size(Enum):
    SMALL = "s"


class Visit(BaseModel, strict=True):
    day: date
    size: Size
    at: tuple[int, int] = (0, 0)

    @model_validator(mode="before")
    @classmethod
    def unchanged(cls, data):
        return data


class Stop(TypedDict):
    day: date
    then: NotRequired["Stop | None"]


@dataclass
class Trip:
    day: date
    tags: list[str] = field(default_factory=list)


class Login(BaseModel):
    password: SecretStr = SecretStr("hunter2")


def strict(visit: Visit, day: Annotated[date, Field(strict=True)]):
    return [visit.day.year, visit.size.name, visit.at, day.day]


def described(count: int = Field(3, gt=0), tags: list[str] = Field(default_factory=list)):  # noqa: B008
    return [count, tags]


def annotated(
    count: Annotated[int, Field(default=3)],
    twice: Annotated[int, Field(default_factory=lambda data: data["count"] * 2)],
):
    return [count, twice]


def aliased(
    from_: Annotated[str, Field(alias="from")],
    to: str = Field(validation_alias=AliasChoices("dest", "target")),
):
    return from_ + to


def underscored(_id: str, id: int, key: str = Field(alias="_key")):
    return [_id, id, key]


def reserved(schema: str, model_config: int, copy: bool = False, /):
    return [schema, model_config, copy]


def typed_dict(stops: list[Stop] | None):
    return [stops[0]["day"].year, stops[0]["then"]["day"].day]


def unpacked(**stop: Unpack[Stop]):
    return [stop["day"].year, list(stop)]


def with_objects(lock: Lock().__class__ = Lock(), log=print, out=Path("out"), call: Call | None = None):  # noqa: B008
    return [lock.locked(), log is print, out.name, call.id]


def with_passwords(login: Login, key: SecretStr = SecretStr("abc")):  # noqa: B008
    return [login.password.get_secret_value(), key.get_secret_value()]


@validate_call
async def validated(
    cents: Annotated[int, AfterValidator(lambda euros: euros * 100)],
    visit: Visit,
    to: str = Field("home", alias="dest"),
):
    return [cents, visit.day.year, to]


async def yields(count: int):
    for number in range(count):
        yield number


VISIT = {"day": DAY, "size": "s"}


@pytest.mark.parametrize(
    ("function", "params", "result"),
    [
        (strict, {"visit": VISIT, "day": DAY}, [2026, "SMALL", [0, 0], 2]),
        (described, {}, [3, []]),
        (annotated, {}, [3, 6]),
        (aliased, {"from": "a", "dest": "b"}, "ab"),
        (aliased, {"from_": "a", "target": "b"}, "ab"),
        (underscored, {"id_": "a", "id": 1, "key": "k"}, ["a", 1, "k"]),
        (reserved, {"schema": "a", "model_config": 1}, ["a", 1, False]),
        (typed_dict, {"stops": [{"day": DAY, "then": {"day": DAY}}]}, [2026, 2]),
        (unpacked, {"day": DAY}, [2026, ["day"]]),
        (with_objects, {}, [False, True, "out", "c1"]),
        (with_passwords, {"login": {}}, ["hunter2", "abc"]),
        (validated, {"cents": 2, "visit": VISIT, "dest": "work"}, [200, 2026, "work"]),
        (Trip, {"day": DAY}, {"day": DAY, "tags": []}),
        (yields, {"count": 2}, [0, 1]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_each_way_to_describe_a_parameter(bench, function, params, result):
    Activity.register("act", function)
    assert bench.output({"plan": [{"_tool": "act", **params, "_outputPath": "†state.it"}]}) == {"it": result}


def test_a_strict_type_still_refuses_another_json_type(bench):
    @Activity.register
    def count(n: StrictInt):
        return n

    plan = "{tools: {count: {properties: {n: {}}}}, plan: [{_tool: count, n: '5'}]}"
    assert "BadParameters: n: Input should be a valid integer" in bench.failure(plan)


def test_an_object_with_no_default_is_refused_by_name(bench):
    @Activity.register
    def guarded(lock: Lock().__class__): ...

    assert "the type of `lock` can't be made from JSON" in bench.refusal("plan: [{_tool: guarded}]")


def test_types_that_only_a_type_checker_imports(bench):
    code = """
        from __future__ import annotations
        from typing import TYPE_CHECKING
        from agentrun import Activity

        if TYPE_CHECKING:
            import datetime
            from not_installed import Client, Frame
            from agentrun import Call
            from shapes import Box
            Days = list[datetime.date]

        @Activity.register
        def act(days: Days, box: Box, call: Call, client: Client | None = None) -> Frame:
            return [days[0].year, box.side, call.id, client]

        @Activity.register
        def slip(count: Itn = 3): ...
    """
    bench.write({"tools.py": code, "shapes.py": "import pydantic\nclass Box(pydantic.BaseModel): side: int"})
    call = {"_tool": "act", "days": [DAY], "box": {"side": 2}, "_outputPath": "†state.it"}
    assert bench.output({"imports": ["tools.py"], "plan": [call]}) == {"it": [2026, 2, "c1", None]}
    assert "the type of `count` can't be read" in bench.refusal(
        "{imports: [tools.py], plan: [{_tool: slip}]}"
    )


def search(query: str, api_key: str, _admin: bool = False):
    """Search the catalogue."""
    return [query, api_key == "key-5150", _admin]


def search_anything(query: str, **options):
    """Search the catalogue."""
    return [query, options["api_key"] == "key-5150", False]


BOUND = [
    functools.partial(search, api_key="key-5150"),
    functools.update_wrapper(functools.partial(search, api_key="key-5150"), search),
    functools.partial(search_anything, api_key="key-5150"),
]


@pytest.mark.parametrize("function", BOUND)
def test_a_bound_keyword_is_neither_shown_to_a_model_nor_taken_from_it(bench, function):
    Activity.register("search", function)
    calls = [{"_tool": "search", "query": "a"}, {"_tool": "search", "query": "b", "api_key": "mine"}]
    turns = [{"calls": calls, "output": None}, DONE]
    result = bench.run("{tools: {search: }, output: string}", turns=turns)
    assert [call.result for call in result.calls] == [["a", True, False], None]
    assert "api_key" in result.calls[1].error["message"]
    assert "Search the catalogue" in bench.shown(0)
    assert "api_key" not in bench.shown(0) and "admin" not in bench.shown(0)
    assert "key-5150" not in bench.shown(1) + str(result.as_json())


@pytest.mark.parametrize("function", BOUND)
def test_a_plan_may_pass_a_bound_keyword(bench, function):
    Activity.register("search", function)
    plan = "plan: [{_tool: search, query: a, api_key: other, _outputPath: †state.it}]"
    assert bench.output(plan) == {"it": ["a", False, False]}


def test_a_partial_is_named_after_its_function(bench):
    Activity.register(functools.partial(search, api_key="key-5150"))
    assert bench.output("plan: [{_tool: search, query: a, _outputPath: †state.it}]") == {
        "it": ["a", True, False]
    }


def test_a_call_with_a_bound_keyword_keeps_the_key_that_stored_runs_have(bench):
    def pay(amount: int, currency: str, call: Call, _tries: int = 2):
        return call.key.rpartition("-")[2]

    Activity.register("pay", functools.partial(pay, currency="EUR"))
    assert bench.output("plan: [{_tool: pay, amount: 5, _outputPath: †state.it}]") == {
        "it": "08914ee122abedb0f51076a6"
    }


class Faulty(BaseModel):
    code: str

    @model_validator(mode="after")
    def look_up(self):
        return {"known": self}[self.code]


def test_a_validator_that_raises_fails_the_call(bench):
    @Activity.register
    def take(it: Faulty): ...

    failure = bench.failure("plan: [{_tool: take, it: {code: odd}}]")
    assert failure == "BadParameters: a validator of the parameters raised KeyError: 'odd'"


def test_a_validator_of_the_output_that_raises_fails_the_run_or_is_told_to_the_model(bench):
    assert "a validator of output raised KeyError: 'odd'" in bench.failure(
        "return: {code: odd}", output=Faulty
    )
    bench.write({"script.yaml": {"turns": [{"output": {"code": code}} for code in ("odd", "known")]}})
    result = agentrun.run({"instructions": "Answer."}, output=Faulty, model="script:script.yaml")
    assert result.output.code == "known"

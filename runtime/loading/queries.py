"""Checking the queries that a plan gives to `std.sql`."""

from collections.abc import Iterable

from agentrun.acts.call import PlannedCall
from agentrun.runtime.loading.source import Source
from agentrun.schemas.errors import Mistake
from agentrun.schemas.values import Position


def check_queries(calls: Iterable[tuple[Position, PlannedCall]], source: Source) -> None:
    """As in a template, bad syntax is an error, and an unknown name a warning."""
    for at, call in calls:
        if call.tool is None or call.tool.activity != "std.sql" or ("query",) in call.params.positions:
            continue
        values = dict(call.tool.with_defaults(call.params.value))
        if isinstance(query := values.pop("query", None), str):
            from agentrun.runtime.builtin.std.sql.database import fault_in

            if fault := fault_in(query, values):
                source.report(Mistake(fault[0]), *at, "query", severity="error" if fault[1] else "warning")

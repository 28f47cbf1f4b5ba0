"""How the time of a query, and of writing a workbook, grows with the rows."""

from functools import partial
from typing import Any

import agentrun
from benchmarks.figures import medians, show
from tests.command import Shell

ROWS = 2000
QUERIES = {
    "filtered and sorted": "select * from bills where total >= 0 order by total desc",
    "joined": "select bills.id, town from bills left join vendors on vendor = vendors.id",
    "joined with a CSV file's": "select bills.id, town from bills join sheet on vendor = sheet.id",
    "left-joined with a CSV's": "select town from bills left join sheet on cast(vendor as text) = sheet.id",
    "grouped": "select vendor, sum(total) as total from bills group by vendor",
    "looked up one by one": "select id from bills where exists (select 1 from vendors where id = vendor)",
}


def tables(count: int) -> dict[str, Any]:
    shuffled = [number * 7919 % count for number in range(count)]
    return {
        "bills": [
            {"id": at, "vendor": each, "total": each / 4, "paid": at % 2 == 0}
            for at, each in enumerate(shuffled)
        ],
        "vendors": [{"id": number, "town": f"Town {number}"} for number in range(count)],
        "sheet": [{"id": str(number), "town": f"Town {number}"} for number in range(count)],
    }


def query(text: str, given: dict[str, Any]) -> bool:
    call = {"_tool": "std.sql", "query": text, **{name: f"†input.{name}" for name in given}}
    return len(agentrun.run({"plan": [call]}, given, store="runs.db").calls[0].result) == len(given["bills"])


def workbook(given: dict[str, Any]) -> bool:
    call = {"_tool": "std.write_file", "path": "bills.xlsx", "content": "†input.bills"}
    return bool(agentrun.run({"plan": [call]}, given, store="runs.db").calls[0].result == "bills.xlsx")


def measure(shell: Shell) -> None:
    sizes = [tables(ROWS), tables(10 * ROWS)]
    works = {name: partial(query, text) for name, text in QUERIES.items()} | {
        "written as a workbook": workbook
    }
    for name, work in works.items():
        few, many = medians([partial(work, given) for given in sizes], True, rounds=3)
        show(f"Ten times the rows, {name}", f"{many / few:.1f} times", "at most 12", many <= 12 * few)

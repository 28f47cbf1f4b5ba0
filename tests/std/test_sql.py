"""`std.sql`, over data as plans really have it."""

import json
import sys
import threading

import pytest

import agentrun
from agentrun.runtime.builtin.std.sql import database, limits

BILLS = [
    {"id": 1, "vendor": "a", "total": 0.1, "paid": True, "tags": ["x", "y"], "code": "007"},
    {"id": 2, "vendor": "b", "total": 4, "paid": False, "tags": [], "Net total": 3},
    {"id": 3, "vendor": "a", "total": 0.2, "paid": None, "to": {"town": "Évora"}},
]
SHEET = [{"id": "1", "n": "9"}, {"id": "2", "n": "100"}, {"id": "3", "n": "12.50"}, {"id": "4", "n": ""}]
MIXED = [True, 1, 0, False, "1", 1.5, None, [1], "[1]", {"a": [True]}, 10**30, str(10**30), 2**63 - 1, "a\0b"]
VALUES = {"bills": BILLS, "sheet": SHEET, "mixed": [{"v": v} for v in MIXED], "none": [], "nil": []}
VALUES |= {"ids": [1, 3], "yes": True, "name": "a' or 1 --", "twins": [{"a": 1, "A": 2}], "blank": [{}]}
VALUES["prices"] = [{"price": "1,200"}, {"price": "30"}]
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n)"


def run(query, **keys):
    call = {
        "_tool": "std.sql",
        "query": "†input.query",
        **{name: f"†input.{name}" for name in VALUES},
        **keys,
    }
    plan = {"plan": [call | {"_outputPath": "†state.rows || †state.error"}], "return": "†state"}
    return agentrun.run(plan, VALUES | {"query": query}, store=None).output


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select v from mixed", MIXED),
        ("select total from bills; -- all", [0.1, 4, 0.2]),
        ("select code from bills", ["007", None, None]),
        ('select "Net total" from bills', [None, 3, None]),
        ("select b.paid as p from sheet join bills b using (id)", [True, False, None]),
        (
            "with c as materialized (select paid p from bills) select p from (select * from c) group by p",
            [None, False, True],
        ),
        ("select paid from (select paid, rank() over (order by id) r from bills) where r = :yes", [True]),
        (
            "select paid from bills where paid is not null union all select null union all select true",
            [True, False, None, True],
        ),
        ("select paid from bills where paid union all select count(*) from twins", [1, 1]),
        ("select count(*) from twins union all select paid from bills where paid", [1, 1]),
        (
            "with recursive r(p, i) as (select paid, 1 from bills where paid "
            "union all select p, 2 from r where i = 1) select p from r",
            [True, True],
        ),
        ("select sum(paid) from bills", [1]),
        ("select :yes", [True]),
        ("select :name", ["a' or 1 --"]),
        ("select sum(total) from bills where vendor = 'a'", [0.3]),
        ("select total / 8 from bills where id = 2", [0.5]),
        ("select 7 / 2", [3]),
        (
            "select sum(id) over (order by id rows between 1 preceding and 1 preceding) from bills",
            [None, 1, 2],
        ),
        ("select id from bills where id in :ids", [1, 3]),
        ("select id from sheet where id not in (:ids)", ["2", "4"]),
        ("select id from bills where id in (:none)", []),
        ("select value from bills, json_each(tags)", ["x", "y"]),
        ("select json_group_array(id) from bills group by vendor", [[1, 3], [2]]),
        ("""select upper(json_extract("to", '$.town')) from bills where "to" like '%éVO_a%'""", ["ÉVORA"]),
        ("select '5%' like '_!%' escape '!' union all select '55' like '_!%' escape '!'", [1, 0]),
        ("select n from sheet where n > 10 order by n", ["12.50", "100"]),
        ("select id from sheet where n = 12.5", ["3"]),
        ("select avg(n) from sheet", [40.5]),
        ("select id from sheet s where s.n <= 12.5", ["1", "3"]),
        ("select id from bills where code between :yes and 8", [1]),
        ("select avg((n)) over () from sheet limit 1", [40.5]),
        ("select sum(sum(distinct id)) over () from sheet", [10]),
        ("select price from prices where replace(price, ',', '') > 100", ["1,200"]),
        ("select id from sheet group by id having max(n) >= 12.5", ["2", "3"]),
        ("select m from (select trim(n) m from sheet) where 10 > m", ["9"]),
        ("select id from sheet where trim(n) not between -1 and .5e2", ["2"]),
        ("select id from sheet where trim(n) > (select avg(n) from sheet)", ["2"]),
        ("select count(*) from sheet having count(*) between '1' and '3'", []),
        ("select strftime('%m', '2025-03-01') = 3, substr('2025-03', 1, 4) in (2024, 2025)", [1, 1]),
        ("select n / 2 from sheet", [4.5, 50.0, 6.25, None]),
        ("select cast(n as integer) from sheet", [9, 100, 12, None]),
        ("select 2 * s.id - -s.id, -id || '%', 1e-1 * id from sheet s limit 1", [3, "-1%", 0.1]),
        ("select case when end > 1 then end - 1 end * 2 from (select '3' as end)", [4]),
        ("select 1 + sum(id * 2) filter (where n > 10) over (order by id) from sheet", [None, 5, 11, 11]),
        ("select s.n from bills b left join sheet s on b.id = s.id and s.n > 10", [None, "100", "12.50"]),
        ("select round(case when 1 then offset end) from (select '3' as offset) limit 1 offset 0", [3.0]),
        ("select n not null = 1, (id, n) > (1, 2) = 1 from sheet limit 1", [1, 1]),
        ("select count(*) from blank", [1]),
        ("select sum(total) from none where vendor = 'a'", [None]),
        ('select coalesce(n."due on", vendor) from bills b left join none n on n.id = b.id', ["a", "b", "a"]),
        ("select town from none join nil using (id) where nil.x = none.y", []),
        ("select coalesce((select sum(total) from none), id) from bills", [1, 2, 3]),
        ("select x from none union select x from nil", []),
        ("select id from (select * from sheet union all select * from none) limit 1", ["1"]),
        ("select id from (select * from none union all select * from sheet) limit 1", ["1"]),
    ],
)
def test_a_column_has_the_right_values_and_types(query, expected):
    state = run(query)
    assert "error" not in state
    assert json.dumps([value for row in state["rows"] for value in row.values()]) == json.dumps(expected)


def test_columns_are_named_as_the_rows_or_the_query_name_them():
    assert run("select * from twins left join none")["rows"] == [{"a": 1, "A": 2}]
    assert run("select sum(id) over () from bills limit 1")["rows"] == [{"sum(id) over ()": 6}]
    assert run("select round(n * 2) from sheet limit 1")["rows"] == [{"round(n * 2)": 18}]
    assert run("select b.id > 2 from bills b limit 1")["rows"] == [{"b.id > 2": 0}]
    assert run('select max("Net total") from bills')["rows"] == [{'max("Net total")': 3}]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (
            "select id,\n  totl\nfrom bills",
            "line 2 of the query has `totl`, which is no column; did you mean `total`?",
        ),
        ('select id from bills where vendor = "a"', "single quotes"),
        ("select id from bills where paid = yes", "write the parameter as `:yes`"),
        ("select * from bils", "did you mean `bills`?"),
        ("select * from ids", "item 1 is 1, not an object"),
        ("select :nam", "did you mean `name`?"),
        ("select ?", "write a parameter as `:name`"),
        ("select to from bills", "syntax error at `to`"),
        ("select 'a", "open quote"),
        ("select a from twins", "keys `a` and `A`"),
        ("select * from bills join sheet on bills.id = sheet.id", "2 columns named `id`"),
        ("select id from bills, sheet", "`table.id`"),
        ("select sum(vendor) from bills", 'was given "a"'),
        ("select sum(vendor) over () from bills", 'was given "a"'),
        ("select * from prices where price > 9", 'compares "1,200" with a number'),
        ("select * from prices where 9 < price", 'compares "1,200" with a number'),
        ("select * from (select price p from prices) where p > 9", 'compares "1,200" with a number'),
        ("select * from prices, bills where price > total", 'compares "1,200" with a number'),
        ("select sum(2 * price) from prices", 'uses "1,200" as a number'),
        ("select cast(price as decimal(9, 2)) from prices", 'uses "1,200" as a number'),
        ("select round(price, 1) from prices", 'uses "1,200" as a number'),
        ("select total(price) from prices", 'uses "1,200" as a number'),
        ("select '2025-03-01' - '2025-01-01'", "julianday()"),
        ("select 1e999 as big", "`big` in row 1 of the query's result is infinite"),
        ("select x'00'", "hex()"),
        ("select 1; select 2", "several statements"),
        ("", "one SELECT"),
        ("attach 'other.db' as other", "can only read"),
        ("with c as (select 1) delete from bills", "can only read"),
        ("select * from pragma_database_list", "can only read"),
        ("select load_extension('none')", "can only read"),
    ],
)
def test_a_mistake_is_named(query, said):
    error = run(query)["error"]
    assert error["type"] == "QueryError"
    assert said in error["message"]


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("select count(*) n from many a where exists (select 1 from many b where a.id + 1 = b.id)", 999),
        ("select count(b.id) n from many a left join texts as b on a.id = b.id", 999),
        ("select count(*) n from many left outer join texts on texts.id = many.id where texts.id is null", 1),
        ("select count(b.id) n from texts a left join many b on a.id = b.id", 999),
    ],
)
def test_a_table_is_not_scanned_for_each_row(monkeypatch, query, count):
    monkeypatch.setattr(limits, "SECONDS", -1)  # So the query is stopped at the first check.
    monkeypatch.setattr(limits, "STEPS_BETWEEN_CHECKS", 100_000)
    monkeypatch.setitem(VALUES, "many", [{"id": number} for number in range(1000)])
    monkeypatch.setitem(VALUES, "texts", [{"id": str(number or "none")} for number in range(1000)])
    assert run(query) == {"rows": [{"n": count}]}


def test_time_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.05)
    assert "stopped after" in run(f"{ENDLESS} select count(*) from n")["error"]["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process's present size")
def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MEMORY", 20 * 1024**2)
    assert (
        "20 MB of memory"
        in run(f"{ENDLESS} select hex(zeroblob(999)) from n order by -i")["error"]["message"]
    )


@pytest.mark.parametrize("query", [f"{ENDLESS} select hex(zeroblob(1e6)) from n", "select zeroblob(1e8)"])
def test_size_is_bounded(query):
    assert run(query)["error"]["type"] == "TooLarge"


def test_a_timeout_stops_the_query_itself(monkeypatch):
    select, ended, reasons = database.select, threading.Event(), []

    def watched(*arguments):
        try:
            return select(*arguments)
        except Exception as error:
            reasons.append(str(error))
            ended.set()

    monkeypatch.setattr(database, "select", watched)
    assert run(f"{ENDLESS} select count(*) from n", _timeout=0.3)["error"]["type"] == "TimeoutError"
    assert ended.wait(60)
    assert reasons == ["the query was cancelled"]


@pytest.mark.parametrize(
    ("keys", "status", "said"),
    [
        ({"query": "select a form rows"}, 2, "syntax error at `rows`"),
        ({"query": "select a from row"}, 0, "did you mean `rows`?"),
        ({"query": "select a from rows where a > :least"}, 0, "`:least` in the query names no parameter"),
        ({"query": "select :key", "key": "†secret.KEY"}, 2, "a secret may go only"),
    ],
)
def test_check_reads_a_written_query(shell, keys, status, said):
    shell.write({"plan.yaml": {"plan": [{"_tool": "std.sql", "rows": "†input.rows", **keys}]}})
    done = shell("check", "plan.yaml", status=status)
    assert said in done.out + done.err

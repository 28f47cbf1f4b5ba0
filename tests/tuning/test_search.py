"""What `agentrun tune` tries, what it picks, and what it says of the result."""

from collections import Counter

import pytest

from agentrun.runtime.files.yaml import read_yaml
from tests.tuning.conftest import PLAN, TOPICS, asked, table


def tool_in(shell, name="classify"):
    return read_yaml(shell.folder / "tuned.yaml").value["tools"][name]


def tickets(shell, numbers):
    lines = shell.read("rows.csv").splitlines()
    return {lines[number].split(",")[0] for number in numbers}


def test_examples_come_from_right_answers_and_cover_the_labels(shell, tune):
    done = tune()
    examples = tool_in(shell)["examples"]
    assert {e["ticket"].split()[0]: e["_output"]["topic"] for e in examples} == TOPICS
    assert len(examples) == 4, "eight are no more accurate, and cost more"
    assert "\n+    examples:\n+      - {ticket: " in done.out
    assert (
        "tuned.yaml beat plan.yaml on 18 rows, and lost on 0. The difference is unlikely to be chance"
        in done.out
    )
    assert "the plan: " in done.err
    assert shell.read("plan.yaml") == PLAN


def test_the_figures_are_from_rows_that_the_search_never_saw(shell, tune):
    found, requests = tune("--json").json, asked(shell)
    parts = {name: tickets(shell, numbers) for name, numbers in found["rows"].items()}
    assert [len(part) for part in parts.values()] == [12, 24, 24]
    assert len(set.union(*parts.values())) == 60
    is_unseen = [bool(parts["unseen"] & set(request["tickets"])) for request in requests]
    assert is_unseen == sorted(is_unseen), "they are asked about last"
    assert {example for request in requests for example in request["examples"]} <= parts["examples"]
    assert (found["before"]["right"], found["after"]["right"], found["after"]["rows"]) == (6, 24, 24)
    assert found["spent"]["requests"] == len(requests)
    pairs = Counter((str(r["examples"]), r["batch"], ticket) for r in requests for ticket in r["tickets"])
    assert max(pairs.values()) == 1


def test_the_file_is_the_candidate_that_was_measured(shell, tune):
    """So `eval` finds its answers in the cache."""
    found = tune("--json", out="deep/er/tuned.yaml").json
    lines = shell.read("rows.csv").splitlines()
    shell.write({"unseen.csv": "\n".join(lines[number] for number in [0, *found["rows"]["unseen"]])})
    (scored,) = shell("eval", "deep/er/tuned.yaml", "unseen.csv", "--json").json["variants"]
    assert (scored["right"], scored["requests"]) == (found["after"]["right"], 0)


def test_poor_candidates_are_dropped_early(shell, tune):
    shell.write({"rows.csv": table(200)})
    found = tune("--json", "--plan-model", "pupil:large", "-m", "pupil:small", "--limit", "batch=10").json
    assert {each["name"]: each["rows"] for each in found["candidates"]}["classify with pupil:small"] == 10
    assert not found["is_changed"]


def test_duplicates_count_once_whatever_their_case_or_id(shell, tune):
    lines = table(40).splitlines()[1:]
    copies = [f"{line.split(',')[0].upper()} ,{line.split(',')[1]}" for line in lines]
    rows = [f"{number},{line}" for number, line in enumerate(lines + copies)]
    plan = PLAN.replace("input: {properties: {ticket: string}}\n", "")
    shell.write({"plan.yaml": plan, "rows.csv": "\n".join(["id,ticket,topic", *rows, "80,how now,"])})
    done = tune("--json")
    assert sorted(number for part in done.json["rows"].values() for number in part) == list(range(1, 41))
    assert "Left out: 40 duplicates, 1 unscorable row" in done.err


def test_a_row_that_is_already_an_example_is_never_scored(shell, tune):
    own = [
        f"      - {{ticket: crash number {n}, _output: {{topic: bug}}}}  # mine\n" for n in range(0, 20, 4)
    ]
    shell.write({"plan.yaml": PLAN.replace("\nplan:", f"    examples:\n{''.join(own)}\nplan:")})
    tune()
    assert not any(set(request["examples"]) & set(request["tickets"]) for request in asked(shell))
    assert "".join(own) in shell.read("tuned.yaml")
    assert len(tool_in(shell)["examples"]) == 9


def test_it_picks_a_model_and_keeps_the_plans_settings_for_it(shell, tune):
    shell.write(
        {"plan.yaml": PLAN.replace("pupil:small ", "{name: 'pupil:small', temperature: 0, window: 9000}")}
    )
    tune("-m", "pupil:large", "-m", "pupil:small", "--min-accuracy", "0.2")
    assert "_model" not in tool_in(shell)
    shell.write({"plan.yaml": shell.read("plan.yaml").replace("small", "large")})
    done = tune("-m", "pupil:small", "--min-accuracy", "0.9")
    assert tool_in(shell)["_model"] == {"name": "pupil:small", "temperature": 0}
    assert (len(tool_in(shell)["examples"]), tool_in(shell)["_batch"]) == (4, 20)
    assert "tuned.yaml costs 0.1" in done.out
    assert "too few to be sure of it" in done.out


def test_a_script_is_named_from_the_new_files_folder(shell, tune):
    rows = [line.split(",") for line in table().splitlines()[1:]]
    shell.write(
        {
            "right.yaml": {"latent": [{"ticket": text, "_output": {"topic": topic}} for text, topic in rows]},
            "bugs.yaml": "latent: [{_output: {topic: bug}}]",
            "plans/a.yaml": PLAN.replace("imports: [pupil.py]\n", "").replace(
                "pupil:small", "script:../bugs.yaml"
            ),
        }
    )
    tune("-m", "script:right.yaml", plan="plans/a.yaml")
    assert tool_in(shell)["_model"] == "script:right.yaml"
    assert "model: script:bugs.yaml   # the cheap one" in shell.read("tuned.yaml")


def test_it_picks_a_pack_size(shell, tune):
    done = tune("--plan-model", "pupil:muddled")
    assert tool_in(shell)["_batch"] == 1
    assert "`--plan-model pupil:muddled`, which isn't written to tuned.yaml" in done.out


def test_tokens_stand_for_a_price_that_is_unknown(shell, tune):
    done = tune("--plan-model", "pupil:free", "--min-accuracy", "0.1")
    assert tool_in(shell).keys() & {"examples", "_batch"} == {"_batch"}
    assert "A price is unknown, so tokens stood for cost" in done.out


def test_it_says_when_nothing_beats_the_plan(shell, tune):
    assert "Nothing beat the plan" in tune("--plan-model", "pupil:large").out
    assert shell.read("tuned.yaml") == PLAN


def test_it_fails_if_the_unseen_rows_miss_the_floor(shell, tune):
    shell.write({"rows.csv": table(text="t{number} {word}")})
    done = tune("--min-accuracy", "0.9", status=1)
    assert "got 6 of 24 unseen rows right (25.0%), which is below --min-accuracy 0.9" in done.err


def test_it_says_when_the_gain_fails_on_the_unseen_rows(shell, tune):
    unseen = tickets(shell, tune("--json").json["rows"]["unseen"])
    forgetful = f"known.get(None if ticket in {unseen} else ticket.split()[0],"
    shell.write({"pupil.py": shell.read("pupil.py").replace("known.get(ticket.split()[0],", forgetful)})
    assert "The search's gain didn't hold on the unseen rows" in tune().out


@pytest.mark.parametrize(
    "calls",
    [
        "- {_tool: classify, _each: [†input.ticket], ticket: †item, _outputPath: †state.all}\n"
        "return: {topic: †state.all.0.topic}",
        "- {_tool: inner, ticket: †input.ticket, _outputPath: †state.v}\nreturn: †state.v",
    ],
    ids=["each", "inline delegate"],
)
def test_other_tools_get_examples_from_rows_that_came_out_right(shell, tune, calls):
    inner = """\
  inner:
    _delegate:
      input: {properties: {ticket: string}}
      plan: [{_tool: classify, ticket: †input.ticket, _outputPath: †state.v}]
      return: †state.v
plan:
"""
    shell.write({"plan.yaml": PLAN.partition("plan:\n")[0] + inner + calls})
    tune("--expect", "topic=topic")
    shown = {example.split()[0] for request in asked(shell) for example in request["examples"]}
    assert shown == {"crash"}


def test_each_tool_is_tuned_in_turn(shell, tune):
    second = "  again:\n    properties: {ticket: string}\n    _output: {properties: {topic: string}}\nplan:\n"
    second += "  - {_tool: again, ticket: †input.ticket, _outputPath: †state.w}\n"
    plan = PLAN.replace("plan:\n", second).replace("†state.v\n", "{a: †state.v.topic, b: †state.w.topic}\n")
    rows = [f"{line},{line.split(',')[1] if 'how' in line else 'bug'}" for line in table().splitlines()[1:]]
    shell.write({"plan.yaml": plan, "rows.csv": "\n".join(["ticket,a,b", *rows])})
    shell.write(
        {
            "pupil.py": shell.read("pupil.py").replace(
                "class Pupil(Model):", "class Pupil(Model):\n    batch = 1"
            )
        }
    )
    assert tune("--json").json["after"]["accuracy"] == 1
    assert {e["_output"]["topic"] for e in tool_in(shell, "again")["examples"]} == {"bug", "no"}


@pytest.mark.parametrize("place", ["inline delegate", "import"])
def test_another_model_is_asked_at_the_tools_own_server(shell, tune, place):
    own = {"name": "pupil:large", "base_url": "†env.SERVER"}
    plan = read_yaml(shell.folder / "plan.yaml").value
    outer = {key: plan[key] for key in ("model", "input", "plan", "return")}
    if place == "import":
        shell.write({"tools.yaml": {"tools": {"classify": plan["tools"]["classify"] | {"_model": own}}}})
        outer |= {"imports": ["pupil.py", "tools.yaml"], "tools": {"classify": {}}}
    else:
        inner = outer | {"model": own, "tools": plan["tools"]}
        outer |= {"imports": ["pupil.py"], "tools": {"classify": {"_delegate": inner}}}
    shell.write({"plan.yaml": outer})
    tune(
        "-m",
        "pupil:small",
        "--min-accuracy",
        "0",
        "--expect",
        "topic=topic",
        env={"SERVER": "http://127.0.0.1/v1"},
    )
    tool = tool_in(shell) if place == "import" else tool_in(shell)["_delegate"]["tools"]["classify"]
    address = "http://127.0.0.1/v1" if place == "import" else "†env.SERVER"
    assert tool["_model"] == {"name": "pupil:small", "base_url": address}


def test_an_agents_tool_gets_examples_from_its_calls(shell, tune):
    agent = "instructions: Sort it.\noutput: {properties: {topic: string}}\nlimits: {batch: 1}"
    shell.write({"plan.yaml": PLAN.partition("plan:\n")[0] + agent, "rows.csv": table(32)})
    assert tune("--json").json["before"]["failed"] == 0
    assert {example.split()[0] for request in asked(shell) for example in request["examples"]} == {"crash"}

"""`agentrun serve` in a process of its own, with a few plans."""

import json
from contextlib import contextmanager

import httpx2

MARKUP = "<img src=x onerror=\"document.title='hacked'\"><script>document.title='hacked'</script>"
FILES = {
    "desk.py": """
        import asyncio
        from pathlib import Path

        from agentrun import Activity

        @Activity.register
        async def hold(until: str) -> str:
            while not Path(until).exists():
                await asyncio.sleep(0.02)
            return until

        @Activity.register
        def refund(amount: float, reason: str, account: str) -> dict:
            with Path("refunds").open("a") as file:
                file.write(f"{amount}\\n")
            return {"paid": amount, "reason": reason}

        @Activity.register
        def fail(message: str) -> None:
            raise ValueError(message)
    """,
    "refund.yaml": """
        description: Decide on a ticket, and refund it if a person agrees.
        imports: [desk.py]
        input:
          properties:
            ticket: {type: string, description: What the customer wrote.}
            amount: {type: number, minimum: 1}
            channel: {enum: [mail, phone], default: mail}
        tools:
          classify: {description: Say what the ticket is about., properties: {text: string}, _output: [refund, bug]}
          refund: {_confirm: true, _bind: {account: main}}
          draft_reply: {properties: {receipt: object}}
          file_bug: {_activity: std.set}
          look_up_order: {_activity: std.set}
        plan:
          - {_tool: classify, text: †input.ticket, _outputPath: †state.topic}
          - {_tool: look_up_order, value: †input.amount, _outputPath: †state.total}
          - {_tool: file_bug, _when: "†state.topic == 'bug'", value: †input.ticket, _outputPath: †state.bug}
          - _tool: refund
            _when: †state.topic == 'refund'
            amount: †state.total
            reason: †input.ticket
            _outputPath: †state.receipt
          - {_tool: draft_reply, receipt: †state.receipt, _outputPath: †state.reply}
        return: {topic: †state.topic, paid: †state.receipt.paid, reply: †state.reply}
        output:
          properties: {topic: [refund, bug], paid: {type: number, title: Amount paid}, reply: string}
    """,
    "echo.yaml": """
        schemas:
          Part: {properties: {label: string, part: Part}, required: [label]}
        input:
          properties:
            code: {type: string, pattern: "^[A-Z]+$"}
            count: integer
            urgent: boolean
            tags: string[]
            address: {properties: {city: string}}
            part: Part
            photo: file
          required: [code, urgent, address]
        return: †input
    """,
    "slow.yaml": "{imports: [desk.py], plan: [{_tool: hold, until: †input.until, _outputPath: †state.a}]}",
    "ask.yaml": "plan: [{_tool: std.ask, question: How many, schema: integer, _outputPath: †state.n}]",
    "markup.json": {
        "imports": ["desk.py"],
        "description": MARKUP,
        "input": {"properties": {"text": {"type": "string", "description": MARKUP}}},
        "tools": {MARKUP: {"_activity": "fail"}},
        "plan": [{"_tool": MARKUP, "message": "†input.text", "_outputPath": "†state.a || †state.error"}],
        "return": {MARKUP: "†state.error.message"},
    },
    "council.yaml": "{tools: {std.format: }, advisors: {risk: {role: Find faults., on: start}}}",
    "order.yaml": """
        input:
          properties:
            order: string
            gift: {type: boolean, default: null}
            note: string
            labels: string[]
            copies: {type: integer, default: 2}
            limit: {type: [integer, "null"], default: 5}
            box: {properties: {size: string}, default: {size: small}}
            scan: file
            extra: {}
          required: [order]
        return: †input
    """,
    "write.yaml": """
        tools: {std.write_file: {_confirm: true}}
        plan: [{_tool: std.write_file, path: †input.path, content: †input.content}]
    """,
    "same.yaml": "return: †input.value",
    "payouts.yaml": """
        imports: [desk.py]
        input: {properties: {amounts: "number[]"}}
        tools: {refund: {_confirm: true, _bind: {account: main}}}
        plan: [{_tool: refund, _each: †input.amounts, amount: †item, reason: late, _outputPath: †state.paid}]
    """,
    "holds.yaml": """
        imports: [desk.py]
        plan: [{_tool: hold, _each: †input.files, until: †item, _outputPath: †state.held}]
    """,
    "script.yaml": {
        "latent": [
            {"_tool": "classify", "_output": "refund"},
            {"_tool": "draft_reply", "_output": "We are sorry about the kettle. Your refund is on its way."},
        ],
        "turns": [
            {
                "advisors": [{"id": "risk", "calls": '{"std.format": 70}'}],
                "calls": [{"_tool": "std.format", "template": "agreed"}],
            },
            {"output": "†result.c1"},
        ],
    },
}
PLANS = ["refund.yaml", "echo.yaml", "slow.yaml", "ask.yaml", "markup.json", "council.yaml"]
PLANS += ["order.yaml", "write.yaml", "same.yaml", "payouts.yaml", "holds.yaml"]


class Site:
    def __init__(self, shell, process):
        self.shell, self.process = shell, process
        self.address = process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        url, _, self.token = self.address.partition("?token=")
        self.url = url.rstrip("/")
        headers = {"Authorization": f"Bearer {self.token}".strip()}
        self.http = httpx2.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)

    def post(self, path, status=202, **body):
        response = self.http.post(f"/api/runs{path}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    def events(self, run):
        """Each as (name, data), until the run rests."""
        with self.http.stream("GET", f"/api/runs/{run}/events") as response:
            for line in response.iter_lines():
                if line.startswith("event: "):
                    name = line.removeprefix("event: ")
                elif line.startswith("data: "):
                    yield name, json.loads(line.removeprefix("data: "))

    def rest(self, state):
        return list(self.events(state["id"]))[-1][1]


@contextmanager
def serving(shell, *plans, script="script.yaml"):
    shell.write(FILES)
    with shell.start("serve", *(plans or PLANS), "--port", "0", "-m", f"script:{script}") as process:
        try:
            with (site := Site(shell, process)).http:
                yield site
        finally:
            process.kill()

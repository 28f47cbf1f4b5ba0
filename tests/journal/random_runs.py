"""Random workflows and agents with every kind of Call, as files for a folder."""

from itertools import count

PARAMETERS = {"properties": {"name": "string", "value": {}}}
TOOLS = {
    "work": None,
    "charge": {"_activity": "work", "_once": True},
    "guarded": {"_activity": "work", "_confirm": True},
    "guarded_charge": {"_activity": "work", "_confirm": True, "_once": True},
    "think": PARAMETERS,
}


class Author:
    def __init__(self, chance):
        self.chance, self.numbers = chance, count(1)
        self.script = {"turns": [], "latent": [{"_tool": "think", "_output": "a thought"}]}
        self.files = {"script.json": self.script}
        self.files["plan.json"] = self.agent(0) if chance.random() < 0.5 else self.workflow(0)

    def workflow(self, depth, *, may_take_turns=True):
        tools = dict(TOOLS)
        calls = self.calls(tools, [], depth, by_model=False, may_take_turns=may_take_turns)
        return {"input": {"type": "object"}, "tools": tools, "plan": calls, "return": "†state"}

    def agent(self, depth):
        """A delegate's turns follow the turn that calls it, as the script needs."""
        tools, written = dict(TOOLS), []
        for _ in range(self.chance.randint(1, 2)):
            self.script["turns"].append(turn := {"calls": [], "output": None})
            turn["calls"] = self.calls(tools, written, depth, by_model=True, may_take_turns=True)
        self.script["turns"].append({"calls": [], "output": "†state"})
        return {"input": {"type": "object"}, "tools": tools, "output": {"type": "object"}}

    def calls(self, tools, written, depth, **manner):
        calls = []
        for _ in range(self.chance.randint(1, 3 if depth else 5)):
            calls.append(call := self.call(tools, written, depth, **manner))
            if call["_tool"] in TOOLS and self.chance.random() < 0.15:
                calls.append(dict(call))
        return calls

    def call(self, tools, written, depth, *, by_model, may_take_turns):
        chance, name = self.chance, f"n{next(self.numbers)}"
        kinds = [
            "work",
            "work",
            *TOOLS,
            *["workflow", "workflow", "agent"][: 2 + may_take_turns] * (depth < 2),
        ]
        kind = chance.choice(kinds)
        value = (
            f"†state.{chance.choice(written)} || 'nothing'" if written and chance.random() < 0.7 else "†input"
        )
        call = {"_tool": kind, "name": name, "value": value, "_outputPath": f"†state.{name}"}
        if kind in ("workflow", "agent"):
            plan = (
                self.agent(depth + 1) if kind == "agent" else self.workflow(depth + 1, may_take_turns=False)
            )
            self.files[f"{name}.json"] = plan
            tools[name] = PARAMETERS | {"_delegate": f"{name}.json", "_serial": kind == "agent"}
            tools[name] |= {"_once": True} if chance.random() < 0.15 else {}
            call["_tool"] = name
        elif chance.random() < 0.25:
            call["name"] += chance.choice([" fails", " is rejected"])
        if (not by_model and (not depth or chance.random() < 0.7)) or chance.random() < 0.3:
            call["_outputPath"] += " || †state.failed"
        if kind != "agent" and chance.random() < 0.2:
            call |= {
                "_each": chance.choice(["†input.items || [1, 1]", "†input.none || [1, 2]"]),
                "value": "†item",
            }
        elif kind != "agent" and not by_model and chance.random() < 0.1:
            call |= {"_until": f"†state.{name} == 0", "_max": 2}
        elif chance.random() < 0.2:
            call |= {"_outputPath": call["_outputPath"].replace(name, "all"), "_outputMethod": "push"}
            return call
        written.append(name)
        return call

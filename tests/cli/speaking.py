"""A plan whose model, in the command's own process, gives the replies that a test has written down."""

import json

MODEL = """
    import json
    from pathlib import Path

    import anyio
    from agentrun import Finish, Model, ModelError

    replies = json.loads(Path("replies.json").read_text(encoding="utf-8"))

    class Speaker(Model):
        short_form = True

        async def stream(self, request):
            reply = replies.pop(0)
            if reply is None:
                raise ModelError("it is down", "fatal")
            first, *rest = json.dumps(reply).split("PAUSE")
            yield first
            for piece in rest:
                Path("paused").touch()
                while not Path("go").exists():
                    await anyio.sleep(0.01)
                Path("go").unlink()
                yield piece
            yield Finish()

    Model.register("speak", Speaker)
"""


def speaking(shell, *replies, **plan):
    """Writes `plan.json`. A text is an answer, None fails, and at PAUSE a reply waits for the file `go`."""
    replies = [{"output": reply} if isinstance(reply, str) else reply for reply in replies]
    plan = {"name": "desk", "instructions": "Be brief.", "imports": ["speaker.py"], "model": "speak:x"} | plan
    shell.write({"speaker.py": MODEL, "replies.json": json.dumps(replies), "plan.json": plan})


def said(shell):
    """What the user has said, according to the last request in `trace.jsonl`."""
    request = json.loads(shell.read("trace.jsonl").splitlines()[-1])
    return [message["content"] for message in request["messages"] if message["role"] == "user"]

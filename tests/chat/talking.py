"""A model whose replies a test gives piece by piece, and what a listener would have on show."""

import json

import anyio

from agentrun import Finish, Model, events


class Talker:
    """Registers `talk:`. A reply is JSON, or a list of its pieces, among which an Event is waited for."""

    def __init__(self, *replies, short_form=True):
        self.replies, self.requests = list(replies), []
        talker = self

        class Talk(Model):
            async def stream(self, request):
                talker.requests.append(request)
                is_summary = request.purpose == "summary"
                reply = {"output": "SUMMARY"} if is_summary else (talker.replies or [{"output": "ok"}]).pop(0)
                for piece in reply if isinstance(reply, list) else [json.dumps(reply)]:
                    if isinstance(piece, Exception):
                        raise piece
                    if isinstance(piece, anyio.Event):
                        await piece.wait()
                    else:
                        yield piece
                yield Finish()

        Talk.short_form = short_form
        Model.register("talk", Talk)

    def said(self, number=-1):
        return [(message["role"], message["content"]) for message in self.requests[number].messages]

    def text(self, number=-1):
        return "\n".join(content for _, content in self.said(number))


class Screen:
    def __init__(self):
        self.shown, self.log = {}, []

    def __call__(self, event):
        if isinstance(event, events.OutputStreamed):
            self.shown[event.path] = self.shown.get(event.path, "") + event.text
            self.log.append(event.text)
        elif isinstance(event, events.OutputWithdrawn):
            self.shown = {}
            self.log.append(None)

"""The server's structured log. A record's message is the event's name, and its `fields` say the rest."""

import logging

records = logging.getLogger("agentrun.serve")


def record(event: str, **fields: object) -> None:
    records.info(
        event, extra={"fields": {name: value for name, value in fields.items() if value is not None}}
    )

"""The Meta Act: a run's identity, whose version goes up with every Solution."""

import re
from datetime import UTC, datetime
from typing import Final

from agentrun.schemas.handler import Handler
from agentrun.schemas.messages import Meta, MetaMessage
from agentrun.schemas.request import Request
from agentrun.schemas.short import Finished
from agentrun.schemas.values import JsonObject, to_json

_TEXT: Final = {"type": "string"}
_SCHEMA: Final = {
    "type": "object",
    "description": "The next meta. Raise its version.",
    "properties": {
        "domain": _TEXT,
        "path": _TEXT,
        "version": _TEXT,
        "branches": {"type": "array", "items": _TEXT},
        "createdAt": _TEXT,
    },
    "required": ["version"],
    "additionalProperties": False,
}
_ON_BRANCH: Final = re.compile(r".*\.[^\d.][^.]*\.")


@Handler.register("meta")
def meta(message: MetaMessage, request: Request) -> Request:
    # The time is left out, or no two runs could share a cached prefix.
    shown = message.meta.model_dump(exclude={"created_at"})
    return request.with_text(f"Meta: {to_json(shown)}").with_property("meta", Finished(_SCHEMA))


def version_order(version: str) -> tuple[tuple[int, str], ...]:
    return tuple((int(part), "") if _is_number(part) else (-1, part) for part in version.split("."))


def _is_number(part: str) -> bool:
    return part.isascii() and part.isdigit() and len(part) < 19


def branches_after(prefix: str, version: str) -> list[str]:
    """The branches that a version takes after a prefix of it: `1.2.3.trial.1` takes `trial` after `1.2`."""
    start = len(prefix.split(".")) if prefix else 1
    return [part for part in version.split(".")[start:-1] if not part[:1].isdigit()]


def raised(version: str) -> str:
    """The version with its last number one higher."""
    parts = version.split(".")
    for place in reversed(range(len(parts))):
        if _is_number(parts[place]):
            return ".".join([*parts[:place], str(int(parts[place]) + 1), *parts[place + 1 :]])
    return f"{version}.1"


def stamped(meta: Meta, time: float) -> Meta:
    return meta.changed(created_at=datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))


def next_meta(current: Meta, proposed: JsonObject, time: float) -> Meta:
    """The model's proposal, with a version that has gone up and stays on its branch."""
    following = Meta.model_validate(current.model_dump() | proposed)
    branch = _ON_BRANCH.match(current.version)
    went_up = version_order(following.version) > version_order(current.version)
    if not went_up or (branch and not following.version.startswith(branch[0])):
        following = following.changed(version=raised(current.version))
    return stamped(following, time)


def branched(meta: Meta, branch: str) -> Meta:
    """The meta whose next version is the first on a branch."""
    return meta.changed(
        version=f"{meta.version}.{branch}.0", branches=list(dict.fromkeys([*meta.branches, branch]))
    )

"""The name of the space that a run uses."""

import re
from collections.abc import Mapping
from typing import Final
from urllib.parse import quote, unquote

from agentrun.acts.syntax import AUTHOR
from agentrun.acts.variables import Template

_USERS_SPACE: Final = re.compile(r"†[\w.~@%-]*(/[\w.~@%-]+)+", re.ASCII)


def reads_input(space: str) -> bool:
    """Whether `memory.space` is one whole reference to the input. Anything else is the name itself."""
    return {reference.path[0] for _, reference, _ in Template.of(space, AUTHOR, []).references()} == {"input"}


def space_name(space: str | None, plan: str, partition: Mapping[str, str]) -> str | None:
    """None if it depends on input that wasn't given.

    A plan that names no space follows its run's partition, or a delegate would pass one user's notes to the next.
    """
    if space is None:
        return _users_space(plan, *(partition[key] for key in sorted(partition))) if partition else plan
    if space in partition:
        return _users_space(plan, partition[space])
    return None if reads_input(space) else space


def is_users_space(name: str) -> bool:
    """No plan may name such a space as plain text."""
    return bool(_USERS_SPACE.fullmatch(name))


def is_in_partition(space: str, partition: Mapping[str, str]) -> bool:
    """Whether a user's space is that of the user whom a run's partition names."""
    return {unquote(part, errors="surrogatepass") for part in space.split("/")[1:]} <= set(partition.values())


def _users_space(*parts: str) -> str:
    """Such as `†desk/ann`. Percent-encoding loses nothing and leaves no slash, so different parts never meet."""
    return "†" + "/".join(quote(part, safe="@", errors="surrogatepass") for part in parts)

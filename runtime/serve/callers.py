"""Who may use a server: the operator, with the token, and the callers in a file of keys."""

import logging
import re
import secrets
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Final

from pydantic import Field, StrictBool, ValidationError

from agentrun.runtime.files.atomic import write_atomically
from agentrun.runtime.files.text import read_text
from agentrun.runtime.files.yaml import parse_yaml, read_yaml
from agentrun.schemas.base import Frozen
from agentrun.schemas.errors import Mistake, PlanError, Problem
from agentrun.schemas.plan_file import mistakes_in
from agentrun.schemas.values import JsonObject, to_json

log = logging.getLogger("agentrun")

_NAME: Final = re.compile(r"\w[\w.@+-]{0,99}")
_SHORTEST_TOKEN: Final = 16


@dataclass(frozen=True)
class Caller:
    name: str
    may_approve: bool = False
    fixed: JsonObject = field(default_factory=dict)
    """The input's values that their key sets."""

    @property
    def is_operator(self) -> bool:
        return self is OPERATOR

    def may_see(self, owner: str | None) -> bool:
        return self.is_operator or owner == self.name

    @property
    def prefix(self) -> str:
        """What the names of their sessions begin with in the store."""
        return "" if self.is_operator else f"{self.name}/"


OPERATOR: Final = Caller("operator", may_approve=True)


class WrittenKey(Frozen):
    """One caller in the file. A key is long and random, so a fast hash keeps it as well as a slow one would."""

    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    approve: StrictBool = False
    input: JsonObject = {}


class Callers:
    """The file is read again when it changes, so that a key can be added or revoked with no restart."""

    def __init__(self, token: str, keys: Path | None) -> None:
        if len(token) < _SHORTEST_TOKEN or not re.fullmatch("[!-~]+", token):
            cause = f"the token must have at least {_SHORTEST_TOKEN} characters, in ASCII and with no spaces"
            raise PlanError(Problem(cause, "make one with `openssl rand -hex 24`", "AGENTRUN_TOKEN"))
        self._token, self._file = _digest(token), keys and keys.absolute()
        self._stamp = self._stamp_now()
        self._by_digest = read_keys(keys) if keys else {}

    def with_key(self, key: str) -> Caller | None:
        if secrets.compare_digest(digest := _digest(key), self._token):
            return OPERATOR
        if self._file and (stamp := self._stamp_now()) != self._stamp:
            self._stamp, self._by_digest = stamp, {}
            try:
                self._by_digest = read_keys(self._file)
            except PlanError as error:  # The edit may have been meant to revoke one.
                first = error.problems[0]
                log.warning("no key is accepted until this is mended: %s: %s", first.place, first.message)
        return self._by_digest.get(digest) if key else None

    def _stamp_now(self) -> object:
        try:
            status = self._file.stat() if self._file else None
        except OSError:
            return None
        return status and (status.st_mtime_ns, status.st_size, status.st_ino)


def read_keys(file: Path) -> dict[str, Caller]:
    """By their keys' digests. Raises PlanError."""
    document, callers, mistakes = read_yaml(file), dict[str, Caller](), list[Mistake]()
    if not isinstance(document.value, dict | None):
        mistakes.append(Mistake("a file of keys maps names to keys", "add a caller with `agentrun key`"))
    for name, written in document.value.items() if isinstance(document.value, dict) else ():
        try:
            _check_name(name)
            key = WrittenKey.model_validate(written)
            if key.sha256 in callers:
                raise Mistake(
                    f"`{name}` has the key of `{callers[key.sha256].name}`", "give each a key of their own"
                )
            callers[key.sha256] = Caller(name, key.approve, key.input)
        except Mistake as mistake:
            mistakes.append(mistake.under(name))
        except ValidationError as error:
            mistakes += (each.under(name) for each in mistakes_in(error, WrittenKey, written))
    if mistakes:
        raise PlanError(*map(document.problem, mistakes))
    return callers


def add_key(file: Path, caller: Caller) -> str:
    """Append a caller to the file, and give their key, which is kept nowhere."""
    try:
        _check_name(caller.name)
    except Mistake as mistake:
        raise PlanError(Problem(mistake.message, mistake.hint)) from None
    earlier = read_keys(file) if file.exists() else {}
    if any(other.name == caller.name for other in earlier.values()):
        raise PlanError(
            Problem(f"`{caller.name}` has a key already", "to replace it, delete that line first", str(file))
        )
    key, text = f"ar-{secrets.token_urlsafe(32)}", read_text(file).rstrip() if file.exists() else ""
    written = WrittenKey(sha256=_digest(key), approve=caller.may_approve, input=caller.fixed)
    line = f"{to_json(caller.name)}: {to_json(written.model_dump(exclude_defaults=True))}\n"
    whole = f"{text}\n{line}".lstrip("\n")
    parse_yaml(whole, str(file))  # A file that is written as one mapping in braces can't be added to.
    try:
        write_atomically(file, whole.encode())
    except OSError as error:
        raise PlanError(Problem(f"the key can't be written: {error.strerror}", file=str(file))) from None
    return key


def _check_name(name: str) -> None:
    if name == OPERATOR.name:
        raise Mistake(f"`{name}` is the name of whoever has the token", "choose another")
    if not _NAME.fullmatch(name):
        raise Mistake(f"`{name}` can't be a caller's name", "use letters, digits and `._@+-`")


def _digest(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()

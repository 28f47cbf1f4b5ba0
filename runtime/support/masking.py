"""Masking secrets in results and error messages."""

import os
import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from html import escape
from typing import Final
from urllib.parse import quote_plus, unquote, urlsplit

from agentrun.schemas.values import Json, clip, to_json

_SHORTEST_MASKED: Final = 8
_SHORTEST_PIECE: Final = 12
_SHORTEST_CUT: Final = 4
_LONGEST_MESSAGE: Final = 100_000

_ELLIPSIS: Final = re.compile(r"…|\.\.\.")
_SPACE: Final = r"(?:[\s+]|%(?:25)?(?:20|0[9ADad])|\\{1,8}[nrt])+"
_BACKSLASHES: Final = r"(?:\\|%(?:25)?5[Cc])+"


def masked(value: Json, names: Iterable[str]) -> Json:
    """A value with each copy of a secret replaced by its name, also a trimmed, escaped or encoded copy.

    Every secret of the plan is masked, since an activity may find one that it wasn't given.
    """
    secrets = _secrets(names)
    patterns = [(_copies_of(secret), f"[secret {name}]") for secret, name in secrets.items()]
    numbers = {secret.strip() for secret in secrets}

    def mask(part: Json) -> Json:
        if isinstance(part, dict):
            return {mask(key): mask(item) for key, item in part.items()}
        if isinstance(part, list):
            return [mask(item) for item in part]
        if isinstance(part, str) or (type(part) is int and str(part) in numbers):
            part = str(part)
            for pattern, label in patterns:
                part = label.join(pattern.split(part))
        return part

    return mask(value) if secrets else value


def masked_so_far(text: str, names: Iterable[str]) -> str:
    """A text that may go on, masked, and without the last words, which may yet turn out to begin a secret."""
    if not (secrets := _secrets(names)):
        return text
    # However a secret is escaped, it gains no white space, and one in ASCII stays in ASCII.
    gap = r"[^!-~]+" if all(map(str.isascii, secrets)) else r"\s+"
    text, words = masked(text, secrets.values()), max(len(secret.split()) for secret in secrets)
    ends = [found.end() for found in re.finditer(gap, text)]
    return text[: ends[-words]] if 0 < words <= len(ends) else ""


def masked_message(text: str, names: Iterable[str]) -> str:
    """An error's text, masked and of a bounded length. Errors cut what they quote, so pieces are masked too.

    Results are spared that, since a piece such as a host's name may be there with good reason.
    """
    secrets = _secrets(names)
    text = clip(masked(text, secrets.values()), _LONGEST_MESSAGE)
    for secret, name in secrets.items():
        text = _covered(text, set(_places_of_pieces(text, secret.strip())), f"[secret {name}]")
    return text


def _covered(text: str, places: set[int], label: str) -> str:
    """The text with a label in place of each run of those places."""
    return "".join(
        character if at not in places else "" if at - 1 in places else label
        for at, character in enumerate(text)
    )


def _secrets(names: Iterable[str]) -> dict[str, str]:
    """The names by their secrets. The longest comes first, as it may contain another."""
    found = {secret: name for name in names if len(secret := os.environ.get(name, "")) >= _SHORTEST_MASKED}
    return dict(sorted(found.items(), key=lambda item: len(item[0]), reverse=True))


@lru_cache(maxsize=64)
def _copies_of(secret: str) -> re.Pattern[str]:
    texts = [secret, secret.strip(), *_credentials_in(secret.strip())]
    texts = [text for text in dict.fromkeys(texts) if len(text) >= _SHORTEST_MASKED]
    encoded = sorted({form for text in texts for form in _base64_forms(text)}, key=len, reverse=True)
    escaped = [_however_escaped(text) for text in texts if text == text.strip()]
    return re.compile("|".join([re.escape(secret), *escaped, *map(_however_escaped, encoded)]))


def _credentials_in(secret: str) -> Iterator[str]:
    """The parts that are sent by themselves: the token of `Bearer …`, and a URL's password and keys."""
    if header := re.fullmatch(r"(?:Bearer|Basic|Token) +(\S+)", secret, re.IGNORECASE):
        yield header[1]
    with suppress(ValueError):
        if not (url := urlsplit(secret)).netloc:
            return
        user, password = unquote(url.username or ""), unquote(url.password or "")
        parts = [*url.path.split("/"), *(pair.partition("=")[2] for pair in url.query.split("&"))]
        keys = [part for part in (user, *map(unquote, parts)) if len(part) >= _SHORTEST_PIECE]
        yield from (key for key in (password, *keys) if re.search(r"[\dA-Z]", key))  # A plain word is no key.
        if password:
            yield f"{user}:{password}"


def _base64_forms(text: str) -> Iterator[str]:
    """The ways that a text can appear in base64.

    It may be by itself, or inside a longer text such as `user:password`, where it has one of three
    alignments.
    """
    data = os.fsencode(text)
    for encode in (b64encode, urlsafe_b64encode):
        yield encode(data).decode()
        for offset in range(3):
            start, end = (offset * 8 + 5) // 6, (offset + len(data)) * 8 // 6
            yield encode(bytes(offset) + data).decode()[start:end]


def _however_escaped(text: str) -> str:
    """A pattern for the text as it is, or as a URL, JSON, Python's `repr` or HTML would spell it."""
    return "".join(map(_spellings, re.findall(r"\s+|\\+|.", text)))


def _spellings(piece: str) -> str:
    if piece.isspace():
        return _SPACE
    if piece[0] == "\\":
        return _BACKSLASHES
    if piece.isascii() and piece.isalnum():
        return piece
    units = piece.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in os.fsencode(piece)),
        "".join(rf"\\{{1,8}}u{unit}" for unit in units),
        "".join(rf"\\{{1,8}}x{byte:02x}" for byte in os.fsencode(piece)),
        f"&#0*{ord(piece)};|&#x0*{ord(piece):x};",
    ]
    if (entity := escape(piece)) != piece and not entity.startswith("&#"):
        escapes.append(entity)
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,7}}{re.escape(piece)})"


def _places_of_pieces(text: str, secret: str) -> Iterator[int]:
    """Where a text has a long piece of the secret, or a short end of it beside an ellipsis."""
    forms = {secret, to_json(secret)[1:-1], repr(secret)[1:-1], quote_plus(os.fsencode(secret))}
    size = _SHORTEST_PIECE
    pieces = {form[at : at + size].lower() for form in forms for at in range(len(form) - size + 1)}
    for at in range(len(text) - size + 1):
        if text[at : at + size].lower() in pieces:
            yield from range(at, at + size)
    for dots in _ELLIPSIS.finditer(text):
        for length in range(_SHORTEST_CUT, min(size, len(secret) + 1)):
            if text.endswith(secret[:length], 0, dots.start()):
                yield from range(dots.start() - length, dots.start())
            if text.startswith(secret[-length:], dots.end()):
                yield from range(dots.end(), dots.end() + length)

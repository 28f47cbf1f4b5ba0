"""Regular expressions, as far as constrained decoders understand them."""

import re

_UNSUPPORTED = re.compile(r"\(\?(?!:)|\\[1-9bBkAZzpP]")
_TOKEN = re.compile(
    r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|\[(?:\\.|[^\]\\])+\]|\(\?:|[*+?}]\??|.", re.DOTALL
)
_ESCAPE = re.compile(r"\\[^ux]")
_MEMBERS = {"d": "0-9", "w": "A-Za-z0-9_", "s": " "}
# llama.cpp matches the JSON text, so a class that has these in it would let the model out of the string.
_NOT_IN_STRING = r"\x00-\x1f\x22\x5c"


def without_lookaround(pattern: str) -> str | None:
    """The pattern, unless it needs more than a finite automaton."""
    return None if _UNSUPPORTED.search(pattern.replace("\\\\", "")) else pattern


def for_grammar(pattern: str) -> str | None:
    """The pattern in the subset that llama.cpp compiles, or None. On any other it drops the whole schema."""
    tokens = _TOKEN.findall(pattern)
    if not without_lookaround(pattern) or tokens[:1] != ["^"] or _has_bare_alternation(tokens):
        return None
    body = tokens[1:-1] if tokens[-1] == "$" else [*tokens[1:], ".", "*"]
    try:
        return f"^{''.join(map(_rewrite, body))}$" if body else None
    except (ValueError, re.error):
        return None


def _has_bare_alternation(tokens: list[str]) -> bool:
    depth = 0
    for token in tokens:
        depth += token.startswith("(") - (token == ")")
        if token == "|" and not depth:
            return True
    return False


def _rewrite(token: str) -> str:
    if token in ("^", "$", '"', "[", "]"):
        raise ValueError(token)
    if token == ".":
        return f"[^{_NOT_IN_STRING}]"
    if token in (r"\D", r"\W", r"\S"):
        return _rewrite(f"[^{token.lower()}]")
    if token.startswith("\\"):
        return _rewrite(f"[{token}]")
    if token.startswith("[^"):
        return f"[^{_NOT_IN_STRING}{_members(token[2:-1])}]"
    if token.startswith("["):
        if re.fullmatch(token, '"') or re.fullmatch(token, "\\"):
            raise ValueError(token)
        return f"[{_members(token[1:-1])}]"
    return token[0]


def _members(inside: str) -> str:
    """The inside of a class, with no escape but a character's code."""

    def spell(escape: re.Match[str]) -> str:
        letter = escape[0][1]
        if letter in "nrt" or letter in _MEMBERS:
            return _MEMBERS.get(letter, escape[0])
        if letter.isalnum() or not letter.isascii():
            raise ValueError(letter)
        return f"\\x{ord(letter):02x}"

    return re.sub(r"^-|-$", r"\\x2d", _ESCAPE.sub(spell, inside))

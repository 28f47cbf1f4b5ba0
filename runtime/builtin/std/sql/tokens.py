"""A query's text as tokens: enough to find its names and parameters. SQLite does the parsing."""

import re
from collections.abc import Iterable, Mapping
from typing import Final

from agentrun.runtime.builtin.std.errors import QueryError
from agentrun.schemas.errors import suggest
from agentrun.schemas.values import Json

ONLY_READS: Final = "a query can only read its parameters: write one SELECT, which may start with WITH"

_TOKEN: Final = re.compile(
    r"""
      (?: \s | --[^\n]* | /\*.*?(?:\*/|\Z) )+
    | (?:'[^']*')+ | (?:"[^"]*")+ | (?:`[^`]*`)+ | \[[^\]]*\]
    | [:@$?]? [\w\x80-\U0010ffff] [\w$\x80-\U0010ffff]*
    | ->>? | [<>=!]= | <> | << | >> | \|\| | .
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)


def tokenize(query: str, values: Mapping[str, Json]) -> list[str]:
    """The tokens of one statement, which joined are its text. Each has the space before it."""
    tokens, space = [], ""
    for token in _TOKEN.findall(query):
        if token.isspace() or token.lstrip().startswith(("--", "/*")):
            space = "\n" * token.count("\n") or " "
        else:
            tokens.append(space + token)
            space = ""
    while tokens and word(tokens[-1]) == ";":
        tokens.pop()
    if ";" in map(word, tokens):
        raise QueryError(
            "the query has several statements: write one, and name its steps with WITH", is_about="syntax"
        )
    if not tokens or word(tokens[0]) not in ("select", "with", "values"):
        start = f"the query starts with `{tokens[0].strip()}`, but " if tokens else ""
        raise QueryError(start + ONLY_READS, is_about="syntax")
    return _with_lists_opened(tokens, values)


def word(token: str) -> str:
    """A token as it is compared with a keyword."""
    return token.lstrip().lower()


def folded(name: str) -> bytes:
    """A name as SQLite compares it, which ignores case only in ASCII."""
    return name.encode(errors="replace").lower()


def quoted(name: str) -> str:
    """A name in backticks. In double quotes, SQLite would take one that is no column for text."""
    return "`" + name.replace("`", "``") + "`"


def unquoted(token: str) -> str:
    token = token.lstrip()
    if len(token) > 1 and token[0] in "\"`['":
        return token[1:-1] if token[0] == "[" else token[1:-1].replace(token[0] * 2, token[0])
    return token


def names_in(tokens: Iterable[str]) -> set[bytes]:
    """Whatever may be the name of a table or a column, folded."""
    return {folded(unquoted(token)) for token in tokens if not word(token).startswith("'")}


def strictly_quoted(tokens: Iterable[str]) -> list[str]:
    """The same tokens, in which double quotes can only mean a name."""
    return [
        token[: token.index('"')] + quoted(unquoted(token))
        if word(token).startswith('"') and word(token) != '"'
        else token
        for token in tokens
    ]


def bound_names(tokens: Iterable[str], values: Mapping[str, Json]) -> set[str]:
    """The parameters that the query uses as `:name`. Raises QueryError for one that isn't among `values`."""
    names = set()
    for token in map(str.lstrip, tokens):
        if token[0] in "?@$":
            raise QueryError(f"the query has `{token}`: write a parameter as `:name`", is_about="syntax")
        if token[0] == ":" and (name := token[1:]):
            if name not in values:
                hint = suggest(name, values, "the parameters are") or "add it to the Call"
                raise QueryError(f"`{token}` in the query names no parameter; {hint}", is_about="name")
            names.add(name)
    return names


def _with_lists_opened(tokens: list[str], values: Mapping[str, Json]) -> list[str]:
    """Make `in :list` and `in (:list)` look among the items. SQLite would compare with the list's JSON text."""
    opened = list(tokens)
    for at in reversed(range(1, len(tokens))):
        name = tokens[at].lstrip()
        if not name.startswith(":") or name[1:] not in values:
            continue
        is_list = isinstance(values[name[1:]], list)
        # The plus lets the column on the left decide whether 7 and "7" are equal.
        items = [" select", " +", "value", " from", " json_each", "(", name, ")"] if is_list else [name]
        if word(tokens[at - 1]) == "in":
            opened[at : at + 1] = [" (", *items, ")"]
        elif [*map(word, tokens[at - 2 : at]), *map(word, tokens[at + 1 : at + 2])] == ["in", "(", ")"]:
            opened[at : at + 1] = items
    return opened

"""The one sentence that tells a user how to get an optional dependency."""


def needs_extra(extra: str, what: str) -> str:
    return (
        f"{what} needs the `{extra}` extra: in agentrun's folder, run "
        f'`uv sync --extra {extra}` or `pip install ".[{extra}]"`'
    )

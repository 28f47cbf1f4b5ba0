"""Lines on standard error: plain for people, or JSON through structlog."""

import logging
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import Driving
from agentrun.schemas.errors import Problem


@cache
def json_logger() -> Any:
    import structlog

    steps: list[Any] = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    steps += [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    return structlog.wrap_logger(structlog.WriteLogger(sys.stderr), processors=steps)


def log_line(driving: Driving, level: str, text: str, **fields: object) -> None:
    """`level` is `error`, `warning`, or empty for progress."""
    if driving.log_format == "json":
        getattr(json_logger(), level or "info")(text.strip(), **fields)
    elif level in ("error", "warning"):
        streams.tell_problems([Problem(text, severity="error" if level == "error" else "warning")])
    else:
        streams.tell(text)


def report_warnings(problems: Iterable[Problem], driving: Driving) -> None:
    for problem in () if driving.quiet else problems:
        if driving.log_format == "json":
            log_line(driving, "warning", problem.message, place=problem.place, hint=problem.hint)
        else:
            streams.tell_problems([problem])


class _Handler(logging.Handler):
    def __init__(self, driving: Driving) -> None:
        super().__init__()
        self.driving = driving

    def emit(self, record: logging.LogRecord) -> None:
        log_line(self.driving, "warning" if record.levelno >= logging.WARNING else "", self.format(record))


def configure_logs(driving: Driving) -> None:
    log = logging.getLogger("agentrun")
    log.handlers, log.propagate = [_Handler(driving)], False
    log.setLevel(
        logging.DEBUG if "--debug" in sys.argv else logging.INFO if driving.verbose else logging.WARNING
    )

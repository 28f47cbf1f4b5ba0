"""How the built-in activities fail. A class's name is the `type` that a catching alternative receives."""

from typing import Literal

from agentrun.schemas.activity import ActivityError


class TemplateError(ActivityError):
    """A template is malformed, or names something that it isn't given."""

    retryable = False


class QueryError(ActivityError):
    """An SQL query is malformed, doesn't fit its parameters, or was stopped."""

    retryable = False

    def __init__(self, message: str, is_about: Literal["syntax", "name", "data"] = "data") -> None:
        super().__init__(message)
        self.is_about = is_about
        """`check` knows the query's syntax and its parameters' names, but not their data."""


class FileError(ActivityError):
    """A file can't be read, parsed or written."""


class FileNotFound(FileError):
    """There is no file at a path."""


class PathRefused(ActivityError):
    """A path leads out of the working directory, or into the store."""

    retryable = False


class EditError(ActivityError):
    """The text to replace isn't there exactly once."""

    retryable = False


class ProgramError(ActivityError):
    """A program can't be started."""


class TooLarge(ActivityError):
    """A file, a response or a result is over the limit on a value's size."""

    retryable = False


class RequestError(ActivityError):
    """An HTTP request can't be sent as it is, or its redirects can't be followed."""

    retryable = False


class ConnectionFailed(ActivityError):
    """An HTTP server can't be reached, or the connection to it was lost."""


class HttpError(ActivityError):
    """An HTTP response has a status of 4xx or 5xx."""

    def __init__(self, message: str, status: int, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after
        self.retryable = status in (408, 429) or status >= 500

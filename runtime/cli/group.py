"""Finding the command that was asked for, and turning its result or exception into an exit status."""

import atexit
import gc
import os
import sys
import threading
import traceback
from contextlib import ExitStack
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Final, NoReturn

import click

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.env_file import ENV_FILE
from agentrun.runtime.cli.usage import explain_usage
from agentrun.schemas.errors import Fatal, PlanError, Problem, near_match

COMMANDS: Final = {
    "run": ("run", "Run a plan. `agentrun PLAN` does the same."),
    "chat": ("chat", "Talk to a plan."),
    "check": ("check", "Find the mistakes in plans, without running them."),
    "graph": ("graph", "Draw a plan's Calls as text, Mermaid or DOT."),
    "explain": ("explain", "Show what a model sees, and why."),
    "models": ("models", "Test a model's key, streaming, schemas and Tool Calls."),
    "init": ("init", "Write a plan to start from."),
    "schema": ("schema", "Print the JSON Schema of plan files, for editors."),
    "plan": ("plan", "Have an agent write a workflow."),
    "test": ("test", "Run the test cases beside plans."),
    "eval": ("eval", "Score plans on rows that have right answers."),
    "tune": ("tune", "Search for better examples, models and pack sizes."),
    "distill": ("distill", "Train a classifier to answer a latent Tool's easy Calls."),
    "crystallize": ("crystallize", "Start a Python function for a latent Tool, with test cases."),
    "resume": ("resume", "Go on with a stored run."),
    "approve": ("resume", "Approve waiting Calls, and resume."),
    "reject": ("resume", "Reject waiting Calls, and resume."),
    "answer": ("resume", "Answer a waiting question, and resume."),
    "runs": ("runs", "List the stored runs."),
    "show": ("show", "Draw a stored run."),
    "prune": ("runs", "Delete stored runs."),
    "export": ("export", "Write a run's trajectory as JSON Lines."),
    "score": ("export", "Give a run a reward."),
    "cache": ("cache", "See and clear the results that are kept for later runs."),
    "memory": ("memory", "Add, list and forget memory records."),
    "sessions": ("sessions", "List, show and delete conversations."),
    "serve": ("serve", "Offer plans as a web page and an HTTP API."),
    "key": ("serve", "Make a key for a caller of the server."),
    "mcp": ("mcp", "Offer plans as MCP tools."),
    "worker": ("worker", "Serve plans to a Temporal cluster."),
}
"""Each command's module and summary. A module is imported only when its command runs."""

_ALLOCATIONS_BETWEEN_COLLECTIONS: Final = 50_000
"""The garbage collector's threshold. At the default, it takes up to a third of a large plan's time."""


class Commands(click.Group):
    """The click group, which imports each command on demand and reads `agentrun PLAN` as `agentrun run PLAN`."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__package__}.{COMMANDS[cmd_name][0]}"), cmd_name)
        for each in command.commands.values() if isinstance(command, click.Group) else [command]:
            if cmd_name != "init" and ENV_FILE not in each.params:
                each.params.append(ENV_FILE)
        return command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:2], "--help"]
        if _is_plan_named_as_a_command(args) or (
            args and args[0] not in (*COMMANDS, "--help", "-h", "--version")
        ):
            _refuse_misspelled(args[0])
            args = ["run", *args]
        return super().parse_args(ctx, args)


def _is_plan_named_as_a_command(args: list[str]) -> bool:
    """Such a file ran before there was a command of its name. A plan is followed by nothing but flags."""
    is_newer = bool(args) and args[0] in ("cache", "chat", "eval", "models", "sessions", "tune")
    return is_newer and Path(args[0]).is_file() and (len(args) == 1 or args[1].startswith("-"))


def _refuse_misspelled(word: str) -> None:
    if not word.isalpha() or Path(word).exists():
        return
    files = [name for suffix in ("yaml", "yml", "json") if Path(name := f"{word}.{suffix}").exists()]
    meant = files[0] if files else near_match(word, COMMANDS)
    hint = f"did you mean `{meant}`?" if meant else "`agentrun --help` lists the commands"
    raise PlanError(Problem(f"`{word}` is neither a command nor a file", hint))


@click.group(
    cls=Commands,
    subcommand_metavar="PLAN | COMMAND [ARGS]...",
    options_metavar="",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`agentrun COMMAND --help` says more. With any command, --debug shows tracebacks.",
)
@click.version_option(package_name="agentrun-acts", prog_name="agentrun")
def agentrun() -> None:
    """Run agents and workflows that are written as YAML.

    \b
      agentrun init                     write a plan to start from
      agentrun plan.yaml -i name=Ada    run it
      agentrun show                     see what it did
    """


def main() -> NoReturn:
    gc.freeze()  # What has been imported is no garbage, and looking through it at the exit takes a while.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    streams.use_utf8()
    streams.escape_what_is_printed()
    words = sys.argv[1:]
    # It is looked for here, so that it also covers a mistake in the rest of the command.
    if "--log-format=json" in words or ("--log-format", "json") in pairwise(words):
        from agentrun.runtime.cli.logs import logging_json

        atexit.register((stack := ExitStack()).close)
        stack.enter_context(logging_json())
    _leave(_dispatch(words))


def _dispatch(words: list[str]) -> int:
    try:
        given = [word for word in words if word != "--debug"]
        return int(agentrun.main(given, "agentrun", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        streams.tell(error.format_message())
        return 2
    except click.ClickException as error:
        streams.tell_problems([explain_usage(error, words, COMMANDS)])
        return 2
    except (KeyboardInterrupt, click.Abort):
        return 130
    except BrokenPipeError:
        return 1
    except Exception as error:
        if "--debug" in words:
            streams.tell(traceback.format_exc().rstrip())
        return _report(error)


def _report(error: Exception) -> int:
    if isinstance(error, PlanError):
        streams.tell_problems(error.problems)
        return 2
    if isinstance(error, Fatal | OSError):
        streams.tell_problems([Problem(str(error))])
    else:
        cause = f"agentrun has a fault of its own: {type(error).__name__}: {error}"
        streams.tell_problems([Problem(cause, "--debug shows where")])
    return 1


def _leave(status: int) -> NoReturn:
    """Exit, without waiting for an activity that timed out and is still running in its thread."""
    if any(
        not thread.daemon and thread is not threading.current_thread() for thread in threading.enumerate()
    ):
        atexit._run_exitfuncs()
        streams.flush()
        os._exit(status)
    streams.flush()
    sys.exit(status)

"""Finding the command that was asked for, and turning its ending into an exit status."""

import os
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path
from typing import Final, NoReturn

import click

from agentrun.runtime.cli import streams
from agentrun.schemas.errors import Fatal, PlanError, Problem, near_match

COMMANDS: Final = {
    "run": ("run", "Run a plan. `agentrun PLAN` does the same."),
    "check": ("check", "Find the mistakes in plans, without running them."),
    "graph": ("graph", "Draw a plan's Calls as text, Mermaid or DOT."),
    "explain": ("explain", "Show what a model sees, and why."),
    "init": ("init", "Write a plan to start from."),
    "schema": ("schema", "Print the JSON Schema of plan files, for editors."),
    "plan": ("plan", "Have an agent write a workflow."),
    "test": ("test", "Run the test cases beside plans."),
    "resume": ("resume", "Go on with a stored run."),
    "approve": ("resume", "Approve waiting Calls, and resume."),
    "reject": ("resume", "Reject waiting Calls, and resume."),
    "answer": ("resume", "Answer a waiting question, and resume."),
    "runs": ("runs", "List the stored runs."),
    "show": ("runs", "Draw a stored run."),
    "prune": ("runs", "Delete stored runs."),
    "export": ("export", "Write a run's trajectory as JSON Lines."),
    "score": ("export", "Give a run a reward."),
    "memory": ("memory", "Add, list and forget memory records."),
    "serve": ("serve", "Offer plans as a web page and an HTTP API."),
    "mcp": ("mcp", "Offer plans as MCP tools."),
    "worker": ("worker", "Serve plans to a Temporal cluster."),
}
"""Each one's module and summary. A module is imported only when its command runs."""


class Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command = getattr(import_module(f"{__package__}.{COMMANDS[cmd_name][0]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*COMMANDS, "--help", "-h", "--version"):
            word = args[0]
            if word.isalpha() and not Path(word).exists() and (meant := near_match(word, COMMANDS)):
                raise PlanError(
                    Problem(f"`{word}` is neither a command nor a file", f"did you mean `{meant}`?")
                )
            args = ["run", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=Commands,
    subcommand_metavar="PLAN | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="agentrun-acts", prog_name="agentrun")
def agentrun() -> None:
    """Run agents and workflows that are written as YAML."""


def main() -> NoReturn:
    streams.use_utf8()
    is_debugging = "--debug" in sys.argv[1:]
    try:
        status = agentrun.main(
            [word for word in sys.argv[1:] if word != "--debug"], "agentrun", standalone_mode=False
        )
    except click.ClickException as error:
        error.show()
        status = 2
    except (KeyboardInterrupt, click.Abort):
        status = 130
    except BrokenPipeError:
        status = 1
    except Exception as error:
        if is_debugging:
            traceback.print_exc()
        status = _report(error)
    _leave(status or 0)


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
    """An activity that timed out may still be running in its thread, and must not keep the process alive."""
    if any(
        not thread.daemon and thread is not threading.current_thread() for thread in threading.enumerate()
    ):
        import atexit

        atexit._run_exitfuncs()
        streams.flush()
        os._exit(status)
    streams.flush()
    sys.exit(status)

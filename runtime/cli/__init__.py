"""The `agentrun` command."""

from agentrun.runtime.cli.group import main

__all__ = ["main"]

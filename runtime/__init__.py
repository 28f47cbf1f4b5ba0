"""Everything that runs: loading, checking, scheduling, engines, models and the command."""

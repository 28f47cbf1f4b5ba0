"""A long run in a small window, and an agent with many Tools."""

from benchmarks.figures import megabytes_of, require, show
from tests.bench import Bench
from tests.command import Shell
from tests.context import long_run


def measure(shell: Shell) -> None:
    bench, files = Bench(shell), long_run.files()
    shell.write(files)
    require(bench.output(files["plan.json"], store="runs.db")[:7], "Page 3 ")
    largest, share = max(map(long_run.tokens_of, bench.requests)), long_run.prefix_share(bench.requests)
    show("the largest request of 200 turns", f"{largest:,} tokens", "at most 8,000", largest <= 8000)
    show("  prompt bytes that begin as the request before", f"{share:.1%}", "at least 90%", share >= 0.9)
    show("  its store", f"{megabytes_of('runs.db'):.2f} MB")

    for tools in (long_run.many_tools(_load="full"), long_run.many_tools()):
        bench.output({"tools": tools}, turns=[{"output": "done"}])
    whole, listed = map(long_run.tokens_of, bench.requests[-2:])
    show(
        "the first request with 200 Tools, against all loaded",
        f"{listed / whole:.1%}",
        "at most 20%",
        listed <= whole / 5,
    )

"""The command in a fork of a process that has imported it, which saves most of a second each time."""

import atexit
import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

IS_POSSIBLE = sys.platform == "linux"
_IMPORTED = [
    "pytest",
    "agentrun.runtime.cli.run",
    "agentrun.runtime.cli.resume",
    "temporalio.client",
    __name__,
]


def run(words, folder, env, stdin):
    """Its exit status, standard output and standard error."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTED)
    with TemporaryDirectory() as name:
        streams = [Path(name, stream) for stream in ("in", "out", "err")]
        streams[0].write_text(stdin, encoding="utf-8")
        process = context.Process(target=_main, args=(words, folder, env, streams))
        process.start()
        try:
            process.join(120)
        finally:
            process.kill()
            process.join()
        return process.exitcode, *(stream.read_text(encoding="utf-8") for stream in streams[1:])


def _main(words, folder, env, streams):
    from agentrun.runtime.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR | os.O_CREAT), number)
    sys.argv, sys.stdin = ["agentrun", *words], os.fdopen(0, closefd=False)
    try:
        main()
    finally:
        atexit._run_exitfuncs()

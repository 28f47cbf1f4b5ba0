"""A real development server on loopback, and workers for it."""

import asyncio
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

from temporalio.client import Client

from agentrun.runtime.temporal.served import Served
from agentrun.runtime.temporal.worker import work
from tests.llama_server import CACHE, absent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def development_server():
    program = shutil.which("temporal") or shutil.which("temporal", path=CACHE / "conda" / "bin")
    if not program:
        absent("temporal isn't installed: micromamba create -y -p .cache/conda -c conda-forge temporalio-cli")
    address = f"127.0.0.1:{(port := free_port())}"
    command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert any("Server:" in line for line in process.stdout)
            yield address
        finally:
            process.kill()


@contextmanager
def worker(shell, *words, **options):
    with shell.start("worker", *words, **options) as process:
        try:
            assert "Serving" in (line := process.stderr.readline()), line
            threading.Thread(target=lambda: drain(process.stderr), daemon=True).start()
            yield process
        finally:
            process.kill()


def drain(stream):
    with suppress(ValueError):
        while stream.readline():
            pass


@contextmanager
def worker_in_this_process(*plans):
    """It starts much sooner than the command."""
    loop, is_ready = asyncio.new_event_loop(), threading.Event()
    task = loop.create_task(work([Served(plan) for plan in plans], 64, is_ready.set))
    thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])], daemon=True)
    thread.start()
    try:
        assert is_ready.wait(60), task
        yield
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


def histories(address, run):
    """Of every workflow of a run."""

    async def fetch():
        client = await Client.connect(address)
        return [
            each async for each in client.list_workflows(f"WorkflowId STARTS_WITH '{run}'").map_histories()
        ]

    return asyncio.run(fetch())

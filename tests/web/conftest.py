import contextlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

# Nothing here is timed, so this only has to outlast a very busy machine.
PATIENCE_S = 600


def patiently():
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        yield
        time.sleep(0.2)
    pytest.fail("the server did not get there")


def is_worker(process):
    with contextlib.suppress(psutil.Error):
        return process.status() != "zombie" and "batch.worker" in " ".join(process.cmdline())


@dataclass
class Server:
    """`corotrace serve` in a process of its own, with its own working folder and its own temporary one."""

    process: subprocess.Popen
    address: str
    home: Path
    temporary: Path
    client: httpx.Client
    """Makes requests as the page does."""

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_S)

    def ecgs(self):
        """What is listed of each ECG, by name, once every file has been read."""
        answers = (self.client.get("api/news").json() for _ in patiently())
        read = (news for news in answers if all(entry["ecgs"] or entry["gone"] for entry in news["entries"]))
        entries = next(news["entries"] for news in read if not news["opening"])
        return {ecg["file"]: ecg | {"id": entry["id"]} for entry in entries for ecg in entry["ecgs"]}

    def finish(self, job):
        states = (self.client.get(f"api/jobs/{job}").json() for _ in patiently())
        return next(state for state in states if state["state"] != "running")

    def workers(self):
        return [each for each in psutil.Process(self.process.pid).children() if is_worker(each)]

    def outlive(self, workers, leftovers="nothing"):
        """Waits until these workers have ended, and no temporary file fits the pattern."""
        next(_ for _ in patiently() if not any(map(is_worker, workers)) and not list(self.temporary.glob(leftovers)))


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    servers = []

    def launch(*arguments):
        home, temporary = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("temporary")
        process = subprocess.Popen(
            [sys.executable, "-m", "corotrace", "serve", "--no-browser", "--jobs", "1", *map(str, arguments)],
            cwd=home,
            env=os.environ | {"TMPDIR": str(temporary)},
            stdout=subprocess.PIPE,
            text=True,
        )
        address = process.stdout.readline().split()[-1]
        client = httpx.Client(base_url=address.replace("?token=", ""), timeout=PATIENCE_S, trust_env=False)
        servers.append(Server(process, address, home, temporary, client))
        return servers[-1]

    yield launch
    for server in servers:
        server.client.close()
        with server.process:
            server.stop()


@pytest.fixture
def visit(browser):
    """Opens a server's page. A script error, a breach of its policy, or a request to anywhere else fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_S * 1000)
    context = browser.new_context(viewport={"width": 1366, "height": 860}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_S * 1000)
    faults = []

    def visit(server):
        page, ours = context.new_page(), (server.address.partition("?")[0], "data:")
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
        page.goto(server.address)
        return page

    yield visit
    context.close()
    assert not faults

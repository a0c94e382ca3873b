"""`corotrace serve`: start the server on this machine, say where it is, and run it until it is stopped."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType
from typing import Unpack

import uvicorn

from corotrace.batch.store import writing
from corotrace.errors import UsageError
from corotrace.web.app import build_app
from corotrace.web.source import open_source
from corotrace.web.workspace import Workspace
from corotrace.workflows.common import BatchOptions, settings

HOST = "127.0.0.1"


def serve(
    folder: str | Path | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    model: str | Path | None = None,
    announce: Callable[[str], None] = print,
    **options: Unpack[BatchOptions],
) -> None:
    """Serve the web page until Ctrl-C, or until its Quit button is pressed.

    `folder` is the output of a run, or a folder of ECGs, to review. `port` 0 takes any that is free. `announce` is
    given the address once the page is ready. The other options are those of `predict`, and go before the run's own.
    """
    if corrections := options.get("corrections"):
        with writing(Path(corrections)):
            Path(corrections).mkdir(parents=True, exist_ok=True)
    settings(options)
    stated = {name: value for name, value in {**options, "model": model}.items() if value is not None}
    stated |= {name: str(Path(str(stated[name])).absolute()) for name in stated.keys() & {"model", "corrections"}}
    with ExitStack() as stack:
        listener = stack.enter_context(_listening(port))
        workspace = Workspace(None if folder is None else open_source(Path(folder)), stated, stack)
        token = secrets.token_hex(24)
        server = _Server(workspace, token)
        workspace.reviewing.wait_until_warm()
        address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        announce(address)
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.run([listener])


@contextmanager
def _listening(port: int) -> Iterator[socket.socket]:
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise UsageError(f"cannot listen on port {port}: {cause.partition(' (')[0]}. Leave --port out.") from None
    with listener:
        # asyncio sets this only on sockets that it has made. Without it, small replies wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


class _Server(uvicorn.Server):
    """Ends when the workspace closes, and then returns, where uvicorn's own would raise the signal again."""

    def __init__(self, workspace: Workspace, token: str) -> None:
        # An access log would hold the token and patients' file names.
        config = uvicorn.Config(
            build_app(workspace, token),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self._workspace = workspace

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._workspace.closing.set()

    async def on_tick(self, counter: int) -> bool:
        if self._workspace.closing.is_set():
            self._workspace.stop_work()
            return True
        return await super().on_tick(counter)

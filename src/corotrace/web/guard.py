"""Who may ask the server for anything: only its own page, on this machine, with this launch's token."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from corotrace.web.uploads import MAX_FILE_BYTES, TOO_LARGE

# A stroke along a whole rhythm strip, the longest thing that the page says, takes a twentieth of this.
MAX_MESSAGE_BYTES = 2_000_000
# Any port, so that the page works through an SSH tunnel.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.I)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_NO_TOKEN = "This address lacks the token of the running corotrace. Open the whole address that its terminal shows."


class Guard:
    """Lets a request through if its token is in the query, or is the first part of its path.

    The page uses the second form, which a report's relative links keep. A cookie would do that too, but browsers send
    cookies to every other program that listens on this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if self._is_token(scope["path"][1:].partition("/")[0]):
            scope = {**scope, "root_path": f"/{self._token}"}
        await (self._refusal(scope) or self._app)(scope, receive, send_privately)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("corotrace answers only its own page, on this machine.", 403)
        if not scope.get("root_path") and not self._is_token(QueryParams(scope["query_string"]).get("token", "")):
            return PlainTextResponse(_NO_TOKEN, 403)
        # A body is judged by its stated length, before any of it is read.
        if "transfer-encoding" in headers:
            return JSONResponse({"error": "The request must state its length."}, 411, {"Connection": "close"})
        is_upload = scope["method"] == "PUT"
        if int(headers.get("content-length", 0)) > (MAX_FILE_BYTES if is_upload else MAX_MESSAGE_BYTES):
            error = TOO_LARGE if is_upload else "The request is too long."
            return JSONResponse({"error": error}, 413, {"Connection": "close"})
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())

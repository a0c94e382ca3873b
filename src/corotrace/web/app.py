"""The web application: its page, its static files and its requests, all behind the guard."""

from dataclasses import asdict
from importlib.resources import files

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from corotrace import __version__
from corotrace.errors import CorotraceError
from corotrace.layouts import LAYOUTS
from corotrace.paper.correction import LABELS
from corotrace.reading import CORRECTION_SUFFIX
from corotrace.web import routes_ecgs, routes_jobs
from corotrace.web.guard import Guard
from corotrace.web.material import SHEET_SUFFIXES
from corotrace.web.uploads import MAX_FILE_BYTES, TOO_LARGE
from corotrace.web.workspace import UPDATED_COMMANDS, Workspace

# Nothing but our own files may run or load, so no text of a user's can act, and nothing can be sent elsewhere.
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


def build_app(workspace: Workspace, token: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.include_router(routes_ecgs.router)
    app.include_router(routes_jobs.router)
    app.mount("/static", StaticFiles(packages=[("corotrace.web", "static")]))
    app.mount("/shared", StaticFiles(packages=[("corotrace.report", "static")]))
    page = files("corotrace.web").joinpath("static", "index.html").read_text(encoding="utf-8")

    @app.get("/")
    async def index() -> HTMLResponse:
        return HTMLResponse(page.replace("{token}", token), headers={"Content-Security-Policy": _POLICY})

    @app.get("/api/setting")
    async def setting() -> dict[str, object]:
        source = workspace.source
        opened = source and {
            "folder": str(source.folder),
            "name": source.folder.name,
            "command": source.command,
            "can_update": source.command in UPDATED_COMMANDS,
        }
        return {
            "version": __version__,
            "home": str(workspace.home),
            "opened": opened,
            "model": asdict(workspace.model),
            "layouts": list(LAYOUTS),
            "leads": LABELS,
            "max_file_bytes": MAX_FILE_BYTES,
            "too_large": TOO_LARGE,
            "correction_suffix": CORRECTION_SUFFIX,
            "sheet_suffixes": SHEET_SUFFIXES,
        }

    @app.post("/api/quit")
    async def quit() -> None:
        workspace.closing.set()

    app.add_exception_handler(CorotraceError, _refusal)
    app.add_exception_handler(ClientDisconnect, _refusal)
    app.add_exception_handler(RequestValidationError, _refusal)
    return Guard(app, token)


def _refusal(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{first['loc'][-1]}: {first['msg']}"}, 422)
    return JSONResponse({"error": str(error)}, 400)

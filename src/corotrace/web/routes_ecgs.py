"""The requests of the Read and Review pages."""

import asyncio
import json
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse

from corotrace.errors import UsageError
from corotrace.paper.correction import Stated
from corotrace.web import downloads, viewing
from corotrace.web.actions import Action
from corotrace.web.listing import Entry
from corotrace.web.uploads import below, receive
from corotrace.web.workspace import Here, Workspace

router = APIRouter(prefix="/api")
# A request for news waits this long for some, and looks this often.
_PATIENCE_S, _GLANCE_S = 10.0, 0.025


@router.get("/news")
async def news(here: Here, since: int = -1) -> Response:
    deadline = time.monotonic() + _PATIENCE_S
    while here.listing.revision <= since and time.monotonic() < deadline and not here.closing.is_set():
        await asyncio.sleep(_GLANCE_S)
    opening = here.opening
    revision, entries = await run_in_threadpool(here.listing.since, since)
    return JSONResponse({"revision": revision, "entries": entries, "opening": opening, **_history(here)})


@router.put("/dropped")
async def drop(here: Here, request: Request, name: str, read: bool = True) -> dict[str, Any]:
    """A companion, such as a WFDB signal file, is sent ahead of its ECG and is not to be `read`."""
    if name in here.dropped_names:
        raise UsageError("a file of this name is already in the list")
    await receive(below(here.dropped, name), request, here.scratch)
    entry = await run_in_threadpool(here.take, name) if read else None
    return {"entry": entry and entry.as_json(), "skipped": read and entry is None}


@router.post("/dropped/demo")
def add_demo(here: Here) -> None:
    here.add_demo()


@router.post("/dropped/clear")
def clear(here: Here) -> None:
    here.clear()


@router.get("/downloads/{scope}/{name}")
def download(
    here: Here, scope: Literal["dropped", "opened"], name: Literal["predictions.csv", "measurements.csv", "signals.zip"]
) -> Response:
    entries = here.listing.entries(dropped=scope == "dropped")
    if name == "signals.zip":
        return _attachment(name, downloads.signals(entries, here.listing))
    if name == "measurements.csv":
        return _attachment(name, downloads.measurements(entries))
    return _attachment(name, downloads.predictions(entries, here.model.classes))


@router.get("/files/{id}/photograph.jpg")
def photograph(here: Here, id: int) -> Response:
    return Response(here.reviewing.ask(here.listing[id], viewing.photograph), media_type="image/jpeg")


@router.get("/files/{id}/correction")
def correction(here: Here, id: int) -> Response:
    """The file that, put beside the original of a dropped page, corrects it in later runs."""
    entry = here.listing[id]
    name, content = here.reviewing.ask(entry, viewing.correction_file)
    return _attachment(name, iter([content]))


@router.post("/files/{id}/prepare")
def prepare(here: Here, id: int, ahead: bool = False) -> None:
    here.reviewing.prepare(here.listing[id], ahead=ahead)


@router.get("/files/{id}/{number}")
def ecg(here: Here, id: int, number: int) -> Response:
    here.reviewing.refresh(entry := here.listing[id])
    return _shown(here, entry, number)


@router.get("/files/{id}/{number}/signal")
def signal(here: Here, id: int, number: int) -> Response:
    here.reviewing.refresh(entry := here.listing[id])
    if not (content := here.listing.signal(entry, number)):
        raise UsageError("This ECG has no signal.")
    return _attachment(downloads.signal_name(entry, number).rpartition("/")[2], iter([content]))


@router.post("/files/{id}/{number}/change")
def change(here: Here, id: int, number: int, action: Annotated[Action, Body(discriminator="do")]) -> Response:
    here.reviewing.change(entry := here.listing[id], number, action)
    return _shown(here, entry, number)


@router.post("/files/{id}/{number}/rehearse")
def rehearse(here: Here, id: int, number: int, stated: Stated) -> dict[str, object]:
    return here.reviewing.ask(here.listing[id], viewing.rehearse, number, stated)


@router.post("/history/{way}")
def step(here: Here, way: Literal["undo", "redo"]) -> Response:
    return _shown(here, *here.reviewing.step(back=way == "undo"))


def _history(here: Workspace) -> dict[str, Any]:
    return {"can_undo": bool(here.reviewing.done), "can_redo": bool(here.reviewing.undone)}


def _shown(here: Workspace, entry: Entry, number: int) -> Response:
    listed, view = here.listing.shown(entry, number)
    facts = json.dumps({"entry": listed, "number": number, **_history(here)}).encode()
    return Response(b'%s,"view":%s}' % (facts[:-1], view), media_type="application/json")


def _attachment(name: str, content: Iterator[bytes]) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    kind = "text/csv" if name.endswith(".csv") else "application/octet-stream"
    return StreamingResponse(content, media_type=kind, headers={"Content-Disposition": disposition})

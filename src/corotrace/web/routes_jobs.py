"""The requests of the Study and Metrics pages, and of every other long job."""

import os
import shutil
from datetime import date
from functools import partial
from itertools import count
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel

from corotrace.report.predict import REPORT
from corotrace.web.material import Material
from corotrace.web.uploads import below, receive
from corotrace.web.workspace import Here, Workspace

router = APIRouter()
Command = Literal["study", "metrics"]
Job = Literal[Command, "save", "update"]
Text = Annotated[str, Body(embed=True)]


class Order(BaseModel):
    """What the form holds."""

    sheets: dict[str, str]
    """The id of each sheet, by the argument that takes it."""
    options: dict[str, bool | int | float | str | list[str]]
    output: str


@router.put("/api/analyses/{command}/{place}")
async def upload(here: Here, command: Command, place: Literal["sheets", "ecgs"], name: str, request: Request) -> None:
    here.tasks[command].refuse_if_running()
    await receive(below(here.scratch / command / place, name), request, here.scratch)


@router.post("/api/analyses/{command}/clear")
def clear(here: Here, command: Command) -> None:
    here.tasks[command].refuse_if_running()
    shutil.rmtree(here.scratch / command, ignore_errors=True)


@router.get("/api/analyses/{command}")
def choices(here: Here, command: Command) -> Any:
    return _ask(here, command, "choices")


@router.post("/api/analyses/{command}/demo")
def add_demo(here: Here, command: Command) -> Any:
    return _ask(here, command, "add_demo")


@router.post("/api/analyses/{command}/preview")
def preview(here: Here, command: Command, sheet: Text) -> Any:
    return _ask(here, command, "preview", sheet)


@router.post("/api/analyses/{command}/check")
def check(here: Here, command: Command, order: Order) -> Any:
    return _ask(here, command, "check", order.sheets, order.options, order.output)


@router.post("/api/analyses/{command}/run")
def run(here: Here, command: Command, order: Order, replace: bool = False) -> dict[str, bool]:
    """Earlier results in the folder are replaced only once the user has agreed."""
    output = below(here.home, order.output)
    if not replace and os.path.lexists(output / REPORT):
        return {"started": False}
    here.tasks[command].start(_call(here, command, "run", order.sheets, order.options, output), output)
    return {"started": True}


@router.post("/api/jobs/save")
def save(here: Here, name: Text) -> None:
    here.save(name)


@router.post("/api/jobs/update")
def update(here: Here) -> None:
    here.update()


@router.get("/api/jobs/{job}")
def state(here: Here, job: Job) -> dict[str, Any]:
    return here.tasks[job].state()


@router.post("/api/jobs/{job}/cancel")
def cancel(here: Here, job: Job) -> None:
    here.tasks[job].cancel()


@router.get("/api/free-name/{stem}")
def free_name(here: Here, stem: Literal[Command, "ecgs"]) -> str:
    """A name for a new folder of results."""
    if stem == "ecgs" and here.saved_in:
        return here.saved_in.relative_to(here.home).as_posix()
    names = (f"{stem}-{date.today()}{f'-{number}' * (number > 1)}" for number in count(1))
    return next(name for name in names if not (here.home / name).exists())


@router.get("/results/{job}/{name:path}")
def result(here: Here, job: Job, name: str) -> FileResponse:
    if (path := here.tasks[job].result(name)) is None:
        raise HTTPException(404, "The job wrote no such file.")
    return FileResponse(path)


def _ask(here: Workspace, command: str, method: str, *arguments: Any) -> Any:
    here.tasks[command].refuse_if_running()
    return here.tasks[command].desk.run(_call(here, command, method, *arguments))


def _call(here: Workspace, command: str, method: str, *arguments: Any) -> "partial[Any]":
    listed = tuple(entry.subject.file for entry in here.listing.entries())
    material = Material(here.scratch / command, here.source.folder if here.source else None, listed)
    return partial(_at_the_desk, (command, material, here.study_keywords), method, *arguments)


def _at_the_desk(setting: tuple[str, Material, dict[str, Any]], method: str, *arguments: Any) -> Any:
    """The libraries of a study take seconds to import, which the server itself is spared."""
    from corotrace.web.analyses import Analysis

    return getattr(Analysis(*setting), method)(*arguments)

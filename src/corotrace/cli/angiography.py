"""The options that turn a cath lab's sheet into labels, for `study` and `metrics`. None is the default of each."""

from pathlib import Path
from typing import Annotated

import typer

Stenosis = Annotated[
    str | None,
    typer.Option(metavar="LAD=COL,LCX=COL,RCA=COL[,LM=COL]", help="Derive labels from these columns of stenosis."),
]
Threshold = Annotated[
    float | None, typer.Option(metavar="PERCENT", help="A stenosis of this or more is obstructive. 70 by default.")
]
LmThreshold = Annotated[
    float | None, typer.Option(metavar="PERCENT", help="The same for the left main. 50 by default.")
]
Groups = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The question: vessel (the default), single-vessel, any, count or severity."),
]
Cuts = Annotated[
    str | None, typer.Option(metavar="50,70", help="Where the grades of severity begin. CAD-RADS bands by default.")
]
Angiography = Annotated[
    Path | None, typer.Option(metavar="SHEET", help="A sheet of angiographies, joined to the ECGs by patient.")
]
EcgDate = Annotated[str | None, typer.Option(metavar="COLUMN", help="The date of each ECG.")]
AngioDate = Annotated[str | None, typer.Option(metavar="COLUMN", help="The date of each angiography.")]
DateOrder = Annotated[
    str | None, typer.Option(metavar="dmy|mdy", help="How to read 03/04/2024, where its column does not show it.")
]
Window = Annotated[
    int | None, typer.Option(metavar="DAYS", help="Keep ECGs up to this long before the angiography. 30 by default.")
]
PerPatient = Annotated[
    str | None, typer.Option(metavar="all|nearest", help="Keep all of a patient's ECGs (the default), or the nearest.")
]

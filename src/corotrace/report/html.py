"""The page that every report is set in. Imports neither pandas nor matplotlib."""

import base64
import math
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **context: Any) -> str:
    """Fill a template from `report/templates`. Every value is escaped unless it is `Markup`."""
    return environment().get_template(template).render(**context)


@cache
def static(name: str) -> str:
    """A script or a style sheet of the reports."""
    return files("corotrace.report").joinpath("static", name).read_text(encoding="utf-8")


def data_uri(content: bytes | str, media_type: str) -> str:
    """A picture that travels inside the page."""
    raw = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(raw).decode()}"


def number(value: float | None, digits: int = 3) -> str:
    """A figure for reading: rounded, with thousands commas and a true minus, or a dash if it is undefined."""
    if value is None or math.isnan(value):
        return "–"
    return f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", "−").replace("inf", "∞")


def count(amount: float, noun: str, plural: str = "") -> str:
    """Such as "1 row" or "2,822 rows"."""
    return f"{amount:,.0f} {noun if amount == 1 else plural or noun + 's'}"


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("corotrace.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=number, count_of=count, data_uri=data_uri)
    templates.globals.update(static=static)
    return templates

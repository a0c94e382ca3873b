"""Tell the XML exports apart by their root element."""

import re
from collections.abc import Callable
from pathlib import Path

from corotrace.errors import InputError
from corotrace.formats.aecg import read_aecg
from corotrace.formats.device_exports import read_muse, read_sierra
from corotrace.formats.recording import Recording

_READERS: dict[bytes, Callable[[Path], Recording]] = {
    b"RestingECG": read_muse,
    b"restingecgdata": read_sierra,
    b"AnnotatedECG": read_aecg,
}
_ENTITY = (b"<!ENTITY", "<!ENTITY".encode("utf-16-le")[:-1])
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.S)
_ELEMENT = re.compile(rb"<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)")


def read_xml(path: Path) -> Recording:
    """A GE MUSE, Philips Sierra or HL7 aECG file. Their parsers refuse entities too; this only names the cause."""
    content = path.read_bytes()
    if any(spelling in content for spelling in _ENTITY):
        raise InputError("the XML declares entities, which no ECG export does and which are never resolved")
    if (reader := _READERS.get(_root(content[:65_536]))) is None:
        raise InputError("not one of the XML exports that are read: GE MUSE, Philips Sierra, HL7 aECG")
    return reader(path)


def may_be_xml_export(_: Path, head: bytes) -> bool:
    """Whether XML met in a folder is meant as an ECG. Another maker's export is, and gets a row that says so."""
    return not (root := _root(head)) or re.search(rb"(?i)e[ck]g|cardio", root) is not None


def _root(head: bytes) -> bytes:
    # Without its zero bytes, the markup of UTF-16 is that of UTF-8.
    element = _ELEMENT.search(_COMMENT.sub(b"", head.replace(b"\0", b"")))
    return element[1] if element else b""

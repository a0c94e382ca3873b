"""The text of a table, as programs and Excel save it."""

from charset_normalizer import from_bytes


def decode(raw: bytes) -> str:
    """Text from UTF-8, UTF-16 or the Western code page of Windows. Empty if it is none of them."""
    return str(from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best() or "")

"""/etc/hosts, of which Motley writes one block. The other lines are the site's."""

from __future__ import annotations

import re

BEGIN, END = "# BEGIN Motley", "# END Motley"
BLOCK = re.compile(rf"(?ms)^{BEGIN}\b.*?^{END}[^\n]*\n?")
# The first line of a file that Motley wrote whole.
WHOLE = "# Managed by Motley. Changes made here are lost."
OVERRULED, REST = "# Overruled by Motley: ", " # Motley: the rest of the line above"


def is_block(path: str, content: bytes) -> bool:
    """Whether this is Motley's block alone, and so only a part of the file."""
    return path.endswith("/hosts") and bool(BLOCK.fullmatch(_text(content)))


def has_block(present: bytes) -> bool:
    return bool(BLOCK.search(_text(present)))


def with_block(present: bytes, block: bytes) -> bytes:
    """The block comes first. A line that gives one of its names another address is commented out."""
    own = _text(block).splitlines()
    addresses: dict[tuple[str, bool], set[str]] = {}
    for address, *names in filter(None, map(_fields, own)):
        for name in names:
            addresses.setdefault((name.lower(), ":" in address), set()).add(address)
    lines = _text(without_block(present)).splitlines()
    if any(line == WHOLE or line.startswith((BEGIN, END)) for line in lines):
        # Nothing marks Motley's lines, so only those go that the block repeats.
        repeated = {WHOLE, *(line for line in own if line and "localhost" not in line)}
        lines = [line for line in lines if line not in repeated and not line.startswith((BEGIN, END))]
    kept = [each for line in lines for each in _overruled(line, addresses)]
    return block + _bytes(kept)


def without_block(present: bytes) -> bytes:
    lines = BLOCK.sub("", _text(present)).splitlines()
    return _bytes([line.removeprefix(OVERRULED) for line in lines if not line.endswith(REST)])


def _overruled(line: str, addresses: dict[tuple[str, bool], set[str]]) -> list[str]:
    """The resolver gives every address that the file has for a name, and may prefer 127.0.1.1."""
    address, *names = _fields(line) or [""]
    rest = [name for name in names if address in addresses.get((name.lower(), ":" in address), {address})]
    if rest == names:
        return [line]
    return [OVERRULED + line, *([" ".join([address, *rest]) + REST] if rest else [])]


def _fields(line: str) -> list[str]:
    return line.partition("#")[0].split()


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _bytes(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")

"""Parses MAC addresses in any spelling, and assigns them to a group's hosts."""

import re
from collections.abc import Mapping

from motley.model.errors import BadValue, quoted
from motley.model.hostlist import brief

Macs = tuple[str, ...] | dict[str, str]
SPELLINGS = re.compile(
    r"[0-9a-f]{1,2}([:. -])[0-9a-f]{1,2}(\1[0-9a-f]{1,2}){4}"
    r"|[0-9a-f]{4}([:. -])[0-9a-f]{4}\3[0-9a-f]{4}|[0-9a-f]{6}[:-]?[0-9a-f]{6}"
)


def parse_mac(text: str) -> str:
    """Returns the address as Linux prints it."""
    typed = text.strip().lower().removeprefix("0x")
    if re.fullmatch(r"[0-9]([.,][0-9]+)?e\+[0-9]+|[0-9]{6,11}", typed):
        hint = "a spreadsheet may have taken it for a number; format the column as text, and fill it anew"
        raise BadValue(f"{quoted(text)} is not a whole MAC address", hint)
    if not SPELLINGS.fullmatch(typed):
        raise BadValue(f"{quoted(text)} is not a MAC address", "write it like 3c:ec:ef:01:02:03")
    octets = bytes.fromhex("".join(part.zfill(2) for part in re.split("[:. -]", typed)))
    if octets[0] & 1 or not any(octets):
        raise BadValue(f"{quoted(text)} is no card's own address", "compare it with the label")
    return octets.hex(":")


def by_host(names: list[str], stated: Macs) -> Mapping[str, str]:
    if isinstance(stated, dict):
        if unknown := stated.keys() - set(names):
            raise BadValue(f"{brief(unknown)} is not in this group", "correct the name, or remove it")
        return stated
    if len(stated) != len(names):
        hint = "give one for each host, or a map from host to address"
        raise BadValue(f"{len(stated)} MAC addresses for {len(names)} hosts", hint)
    return dict(zip(names, stated, strict=True))

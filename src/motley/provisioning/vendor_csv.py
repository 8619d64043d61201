"""A vendor's list of machines, as a spreadsheet saves it."""

import csv
import io
import re
from dataclasses import dataclass
from ipaddress import IPv4Address

from motley.model.errors import BadValue, Unreadable, quoted
from motley.model.macs import SPELLINGS, parse_mac

DELIMITERS = ",;\t"
MOST_ERRORS = 20
# Lines of title and order number may come first.
LAST_HEADING_LINE = 20
BMC = r"bmc|ipmi|idrac|ilo\b|ilom|xcc|\bimm|\boob\b|redfish"
NAME = r"(host|node|server|machine)? ?name|host|node"
ADDRESS = re.compile(rf"(?:{SPELLINGS.pattern})|\d+(\.\d+){{3}}", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    line: int
    name: str
    mac: str
    bmc: str
    password: str


def _field_of(heading: str) -> str:
    words = " ".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|MAC)", " ", heading).lower()))
    is_mac = re.search(r"mac(?!hine)", words)
    if re.search(r"passw|\bpwd?\b", words):
        return "password" if re.search(BMC, words) else ""
    if re.search(BMC, words):
        is_address = re.fullmatch(rf"i?({BMC}) ?(ip(v4)?)? ?(addr(ess)?)?", words)
        return "bmc" if is_address else ""
    return "mac" if is_mac else "name" if re.fullmatch(NAME, words) else ""


def _columns(headings: list[str], mac_column: str) -> dict[str, int]:
    fields = [_field_of(heading) for heading in headings]
    if mac_column:
        chosen = [at for at, heading in enumerate(headings) if heading.lower() == mac_column.strip().lower()]
        if not chosen:
            return {}
        fields = ["mac" if at in chosen else field * (field != "mac") for at, field in enumerate(fields)]
    if not {"mac", "bmc"} & {*fields}:
        return {}
    for field in filter(None, fields):
        alike = [quoted(each) for each, its in zip(headings, fields, strict=True) if its == field]
        if len(alike) > 1:
            hint = "name the one that boots with --mac-column" if field == "mac" else "remove or rename one"
            raise Unreadable(f"the columns {' and '.join(alike[:8])} hold the same thing; {hint}")
    return {field: at for at, field in enumerate(fields) if field}


def _records(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Unreadable(f"line {reader.line_num}: {error}; look for a quote that is not closed") from None


def _plain(cell: str) -> str:
    """Without the marks that keep a spreadsheet from taking it for a number."""
    return re.sub(r"""^="(.*)"$|^'(.*)$""", r"\1\2", cell).strip()


def _is_comment(cells: list[str]) -> bool:
    """Vendors also number their machines, as in `#1,n1,MAC`. A line with an address is never dropped."""
    if not cells[0].startswith("#") or any(ADDRESS.fullmatch(_plain(cell.lstrip("# "))) for cell in cells):
        return False
    return not any(cells[1:]) or bool(re.match(r"#+\s+\D", cells[0]))


def _row(line: int, cells: dict[str, str]) -> Row:
    name, mac, bmc = (_plain(cells.get(field, "")) for field in ("name", "mac", "bmc"))
    if any(cell.startswith("#") for cell in (name, mac, bmc)):
        raise BadValue("a # does not leave a machine out", "remove the #, or the line")
    if "mac" in cells and not mac:
        raise BadValue("it has no MAC address", "give one, or remove the line")
    try:
        bmc = bmc and str(IPv4Address(bmc))
    except ValueError:
        raise BadValue(f"{quoted(bmc)} is not an IPv4 address", "write it like 10.9.0.5") from None
    if not ((password := cells.get("password", "")).isascii() and password.isprintable()):
        raise BadValue("its password is not plain ASCII", "correct it")
    return Row(line, name, mac and parse_mac(mac), bmc, password)


def read_machines(text: str, mac_column: str = "") -> list[Row]:
    """Raises Unreadable, with each faulty line."""
    for at, first in enumerate(text.split("\n", LAST_HEADING_LINE)[:LAST_HEADING_LINE]):
        delimiter = max(DELIMITERS, key=first.count)
        headings = [cell.strip() for cell in next(csv.reader([first[:4096]], delimiter=delimiter), [])]
        columns = _columns(headings, mac_column)
        # A title may speak of MAC addresses too.
        if columns and len(headings[columns.get("mac", 0)].split()) <= 5:
            body = "\n" * (at + 1) + "".join(text.split("\n", at + 1)[at + 1 :])
            break
    else:
        wanted = quoted(mac_column) if mac_column else '"MAC" or "BMC IP"'
        raise Unreadable(f"no column is headed {wanted}; add a line of headings, like host,mac,bmc")
    rows, faults = [], []
    for line, cells in _records(body, delimiter):
        if not any(cells) or _is_comment(cells) or cells == headings:
            continue
        try:
            if any(cells[len(headings) :]):
                raise BadValue("it has more cells than there are headings", "quote those that hold a divider")
            rows.append(_row(line, {field: "".join(cells[at : at + 1]) for field, at in columns.items()}))
        except BadValue as error:
            faults.append(f"line {line}: {error}")
    if faults or not rows:
        raise Unreadable("\n".join(faults[:MOST_ERRORS]) or "it lists no machine")
    return rows

"""The types of value in cluster.yml. Each accepts only text that is safe where it will be printed."""

import re
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    PlainValidator,
    WithJsonSchema,
)
from pydantic_core import CoreSchema

from motley.model import macs, systems, units
from motley.model.errors import BadValue, quoted, suggest
from motley.model.hostlist import Hostlist

T = TypeVar("T")
MAX_TEXT = 16_384
ALSO = "also"
# Commas separate a list's items, except inside a range's brackets.
ITEM = re.compile(r"(?=[^\s,])(?:[^,\[]+|\[[^\]]*\]?)+")


def text_of(value: Any, limit: int = MAX_TEXT) -> str:
    if value is None:
        raise BadValue("has no value", "give one, or remove it")
    if not isinstance(value, str):
        raise BadValue("must be a single value", "remove the brackets or the nested lines, or quote it")
    if len(value) > limit:
        raise BadValue(f"is over {limit:,} characters long", "shorten it")
    return value.strip()


def line_of(value: Any) -> str:
    # Text pasted from a page brings no-break spaces.
    text = text_of(value).replace("\xa0", " ")
    if not text.isprintable():
        raise BadValue(f"{quoted(text)} holds a line break or control character", "write it on one line")
    return text


def parsed(parse: Callable[[str], Any], shown_as: Any = str) -> PlainValidator:
    """Reads a value that is one line of text. `shown_as` is its type in the JSON Schema."""
    return PlainValidator(lambda value: parse(line_of(value)), json_schema_input_type=shown_as)


def schema(*types: str, **more: Any) -> WithJsonSchema:
    return WithJsonSchema({"type": types[0] if len(types) == 1 else list(types), **more})


def also(*types: str) -> Any:
    """Adds to the JSON Schema the other types that a validator accepts and converts."""
    return Field(json_schema_extra={ALSO: list(types)})


def matching(pattern: str, what: str, hint: str) -> PlainValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise BadValue(f"{quoted(text)} is not {what}", hint)
        return text

    return parsed(check)


def _choice(literal: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    """Takes one of a Literal's values, in any letter case. Dashes and underscores do not count."""
    known: dict[str, str] = {re.sub("[_-]", "", name): name for name in get_args(literal)}

    def check(text: str) -> str:
        if (name := known.get(re.sub("[_ -]", "", text.lower()))) is None:
            raise BadValue(f"{quoted(text)} is not known", suggest(text, known.values()))
        return name

    return parsed(check, literal).__get_pydantic_core_schema__(literal, handler)


def _lnet(text: str) -> str:
    """As lnetctl prints it: o2ib0 is o2ib."""
    match = re.fullmatch(r"(o2ib|tcp)([0-9]{0,5})", text.lower())
    if not match or int(match[2] or 0) > 65_535:
        hint = "write o2ib or tcp, and a number up to 65535: o2ib11"
        raise BadValue(f"{quoted(text)} is not an LNet", hint)
    return f"{match[1]}{int(match[2] or 0) or ''}"


def _pci_address(text: str) -> str:
    if not (match := re.fullmatch(r"([0-9a-f]{4,5}:)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])", text.lower())):
        raise BadValue(f"{quoted(text)} is not a PCI address", "write it as lspci does, like 3b:00.0")
    return (match[1] or "0000:") + match[2]


def _sha256(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest := text.lower().removeprefix("sha256:")):
        raise BadValue(f"{quoted(text)} is not a SHA-256", "give the 64 digits that sha256sum prints")
    return digest


def _kernel_release(text: str) -> str:
    pattern = r"(?:linux-image-|vmlinuz-|kernel-)?(\d+\.\d+[.\d]*[+-][a-z\d._+-]{1,60})"
    if not (match := re.fullmatch(pattern, text)):
        hint = "write all that `uname -r` prints, like 6.12.57+deb13-amd64"
        raise BadValue(f"{quoted(text)} is not a kernel's release", hint)
    return match[1]


def split_words(value: Any) -> Any:
    return ITEM.findall(value) if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _hostlist(value: Any) -> Hostlist:
    return Hostlist.parse(",".join(text_of(item, 2**22) for item in _listed(value)))


def parse_address(text: str) -> IPv4Address:
    try:
        return IPv4Address(text)
    except ValueError:
        hint = "write it like 10.1.0.5, with no prefix length or leading zeros"
        raise BadValue(f"{quoted(text)} is not an IPv4 address", hint) from None


def _addresses(value: Any) -> Hostlist | dict[str, IPv4Address]:
    """Ranges are expanded only once they are known to fit their group."""
    if isinstance(value, dict):
        return {host: parse_address(line_of(address)) for host, address in value.items()}
    texts = [text_of(item, 2**22) for item in _listed(value)]
    for text in texts:
        if not re.search(r"[\[,\s]", text):
            parse_address(text)
    return _hostlist(texts)


def _macs(value: Any) -> macs.Macs:
    if isinstance(value, dict):
        return {host: macs.parse_mac(line_of(mac)) for host, mac in value.items()}
    return tuple(macs.parse_mac(mac) for item in _listed(value) for mac in ITEM.findall(text_of(item, 2**22)))


def _subnet(text: str) -> IPv4Network:
    try:
        network = IPv4Network(text, strict=False)
    except ValueError:
        network = None
    if network is None or "/" not in text:
        raise BadValue(f"{quoted(text)} is not an IPv4 subnet", "write it like 10.1.0.0/16")
    if str(network.network_address) != text.partition("/")[0]:
        raise BadValue(f"{text} is not the start of its subnet", f"write {network}")
    return network


def _real_memory(text: str) -> int:
    return units.parse_size(text + "M" if text.isdigit() else text)


def _offline(text: str) -> str:
    if text.lower() in ("true", "yes", "on"):
        raise BadValue("needs a reason", 'write offline: "what is wrong", which sinfo will show')
    return "" if text.lower() in ("false", "no", "off") else " ".join(text.split())


def host_path(text: str) -> str:
    parts = [part for part in text.split("/") if part]
    if not re.fullmatch(r"/[\w.+@/-]+", text, re.ASCII) or not parts or {".", ".."} & set(parts):
        hint = "write a full path of letters, digits and . _ - + @, like /srv/data"
        raise BadValue(f"{quoted(text)} is not a path that can be used", hint)
    return "/" + "/".join(parts)


def _whole_number(value: Any) -> int:
    if not re.fullmatch(r"\+?[0-9]{1,12}", text := line_of(value)):
        raise BadValue(f"{quoted(text)} is not a whole number", "write digits only")
    return int(text)


def _fraction(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+([eE]-[0-9]{1,2})?", text) or float(text) >= 1:
        raise BadValue(f"{quoted(text)} is not a number from 0 to below 1", "write it like 0.001 or 1e-6")
    return float(text)


def _gigahertz(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]{1,3})?) ?([GM]Hz)?", text, re.IGNORECASE)
    clock = float(match[1]) / (1000 if (match[2] or "").lower() == "mhz" else 1) if match else 0
    if not 0.1 <= clock <= 10:
        raise BadValue(f"{quoted(text)} is not a clock", "write it like 2.6GHz or 2600MHz")
    return clock


SCALAR = schema("string", "number")
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}"
CLUSTER_NAME = r"\w[\w.+-]{0,39}"
PARTITION_NAME = r"\w[\w.+@:-]{0,62}"
DNS_NAME = r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,252}"
ONE_OR_MANY = {"one_or_many": True}

Choice = Annotated[T, GetPydanticSchema(_choice)]
# Lists. One item may stand for a list, and for `Words` also a string with commas.
Words = Annotated[tuple[T, ...], BeforeValidator(split_words), Field(json_schema_extra=dict(ONE_OR_MANY))]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), Field(json_schema_extra=dict(ONE_OR_MANY))]

Text = Annotated[str, PlainValidator(line_of), SCALAR]
Name = Annotated[str, matching(NAME, "a name", "use up to 63 letters, digits and . _ -"), SCALAR]
PartitionName = Annotated[
    str,
    matching(PARTITION_NAME, "a partition's name", "use up to 63 letters, digits and . _ - + @ :"),
    SCALAR,
]
Server = Annotated[str, matching(DNS_NAME, "a host name or address", "write it like ntp.example.org")]
Account = Annotated[
    str, matching(r"[A-Za-z_][\w.-]{0,31}", "an account name", "use up to 32 letters, digits and . _ -")
]
Package = Annotated[
    str, matching(r"[A-Za-z0-9][\w.+-]*[\w+]", "a package name", "give the name alone, like htop")
]
Url = Annotated[str, matching(r"https?://[\w.:/~%+-]+", "a URL", "write http://host:port/path")]
LdapUrl = Annotated[str, matching(r"ldaps?://[\w.:-]+/?", "an LDAP URL", "write ldaps://host")]
Options = Annotated[
    str, matching(r"[\w.,:=/@+-]+", "a list of options", "write it like ro,vers=4.2, with no spaces")
]
MountSource = Annotated[
    str, matching(r"[\w/][\w.,:=/@+-]*", "something to mount", "write it like nas:/export/home")
]
RepositoryUrl = Annotated[
    str, matching(r"(https?://|file:/)[\w.:/~%+-]+", "a URL", "write https://host/path or file:/path")
]
Suite = Annotated[str, matching(r"[\w./+-]+", "a suite", "write it like trixie, or ./")]
Device = Annotated[
    str, matching(r"\w[\w.-]{0,14}", "an interface's name", "use up to 15 letters, digits and . _ -")
]
PciAddress = Annotated[str, parsed(_pci_address)]
LnetName = Annotated[str, parsed(_lnet)]
LUSTRE_FOLDER = r"[\w-]{1,8}(/(?!\.\.?(/|$))[\w.+@-]+)*"
FilesystemName = Annotated[
    str,
    matching(
        LUSTRE_FOLDER,
        "a Lustre file system's name",
        "use 1 to 8 letters, digits, _ and -; a subdirectory follows as in tank/projects",
    ),
    SCALAR,
]
Sha256 = Annotated[str, parsed(_sha256)]
ConfigureOption = Annotated[
    str, matching(r"--[\w.,:=/+-]+", "an option of configure", "write it like --disable-gss")
]
Mode = Annotated[str, matching(r"[0-7]{3,4}", "a file mode", "write it like 0644"), SCALAR]
Version = Annotated[
    str, matching(r"\d{1,4}\.\d{1,4}([._+-][\w.+-]{1,60})?", "a version", "write it like 2.17.0"), SCALAR
]
KernelRelease = Annotated[str, parsed(_kernel_release)]
FullName = Annotated[str, matching(r"[^:]*", "a name that passwd can hold", "remove the colon")]
PublicKey = Annotated[
    str,
    matching(r"(.* )?(ssh|ecdsa|sk)-\S+ AAAA\S+( .*)?", "an SSH public key", "paste the line of a .pub file"),
]
Number = Annotated[int, BeforeValidator(_whole_number)]
Count = Annotated[int, Field(ge=1, le=65_533), BeforeValidator(_whole_number)]
Port = Annotated[int, Field(ge=1, le=65_535), BeforeValidator(_whole_number)]
Id = Annotated[int, Field(ge=1, le=2**32 - 3), BeforeValidator(_whole_number)]
Weight = Annotated[int, Field(le=2**32 - 2), BeforeValidator(_whole_number)]
Fraction = Annotated[float, parsed(_fraction), SCALAR]
Clock = Annotated[float, parsed(_gigahertz), SCALAR]
HostPath = Annotated[str, parsed(host_path)]
Arch = Annotated[units.Arch, parsed(units.parse_arch), schema("string", examples=list(units.ARCH_NAMES))]
System = Annotated[
    systems.System, parsed(systems.parse_system), schema("string", examples=[*systems.RELEASES])
]
Debian = Annotated[systems.System, parsed(systems.parse_debian), schema("string", examples=["debian13"])]
Size = Annotated[int, parsed(units.parse_size), schema("string", examples=["192G"])]
RealMemory = Annotated[int, parsed(_real_memory), SCALAR]
Duration = Annotated[float, parsed(units.parse_duration), schema("string", "integer", examples=["7d", "4h"])]
SlurmVersion = Annotated[units.SlurmVersion, parsed(units.parse_slurm_version), SCALAR]
Reason = Annotated[str, parsed(_offline), schema("string", "boolean")]
Hosts = Annotated[Hostlist, PlainValidator(_hostlist), schema("string", "array")]
Address = Annotated[IPv4Address, parsed(parse_address)]
Addresses = Annotated[
    Hostlist | dict[str, IPv4Address],
    PlainValidator(_addresses),
    schema("string", "array", "object"),
]
Mac = Annotated[str, parsed(macs.parse_mac)]
Macs = Annotated[macs.Macs, PlainValidator(_macs), schema("string", "array", "object")]
Subnet = Annotated[IPv4Network, parsed(_subnet)]


def _slurm_value(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_slurm_value, value))
    text = line_of(value)
    if re.search(r'["\\]', text):
        raise BadValue(f"{quoted(text)} holds a quote or backslash", "remove it; Motley quotes as needed")
    return {"true": "YES", "false": "NO"}.get(text.lower(), text)


SettingKey = Annotated[str, matching(r"[A-Za-z]\w*", "a setting's name", "use letters and digits")]
SlurmValue = Annotated[str, PlainValidator(_slurm_value), schema("string", "number", "boolean", "array")]
SlurmSettings = dict[SettingKey, SlurmValue]

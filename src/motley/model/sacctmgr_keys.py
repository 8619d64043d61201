"""sacctmgr's own keys for a QOS or an association, and their values as slurmdbd gives them back."""

import math
import re
from collections.abc import Callable, Mapping

from motley.model.errors import BadValue, quoted, suggest
from motley.model.units import parse_duration, parse_size

Fields = dict[str, str]
FLAGS = (
    *("DenyOnLimit", "EnforceUsageThreshold", "NoDecay", "NoReserve", "OverPartQOS", "PartitionMaxNodes"),
    *("PartitionMinNodes", "PartitionTimeLimit", "Relative", "RequiresReservation", "UsageFactorSafe"),
)
SHORT_ENDINGS = {"pu": "peruser", "pa": "peraccount", "pj": "perjob"}
SYNONYMS = {
    "maxwalldurationperjob": "maxwall",
    "maxtres": "maxtresperjob",
    "maxtresmins": "maxtresminsperjob",
    "mintres": "mintresperjob",
    "grpsubmit": "grpsubmitjobs",
    "maxsubmit": "maxsubmitjobs",
}


def _count(name: str, text: str) -> Fields:
    if not re.fullmatch("[0-9]{1,12}", text):
        raise BadValue(f"{quoted(text)} is not a whole number", "write digits only")
    return {name: str(int(text))}


def _factor(name: str, text: str) -> Fields:
    if not re.fullmatch(r"(?=.*[0-9])[0-9]{0,6}(\.[0-9]{1,6})?", text):
        raise BadValue(f"{quoted(text)} is not a factor", "write it like 0, 0.5 or 2")
    return {name: f"{float(text):.6f}".rstrip("0").rstrip(".")}


def _minutes(name: str, text: str) -> Fields:
    return {name: str(math.ceil(seconds / 60))} if math.isfinite(seconds := parse_duration(text)) else {}


def _tres(name: str, text: str) -> Fields:
    found: dict[str, str] = {}
    for word in text.split(","):
        if not (match := re.fullmatch(r" ?([a-z]+(?:/[\w.:@-]+)?)=(\w+)", word.lower(), re.ASCII)):
            raise BadValue(f"{quoted(word)} is not an amount of a resource", "write it like cpu=8,gres/gpu=2")
        is_size = match[1] == "mem" and not match[2].isdigit()
        found |= _count(f"{name} {match[1]}", str(parse_size(match[2])) if is_size else match[2])
    return found


def _flags(_: str, text: str) -> Fields:
    words = {word.strip().lower() for word in text.split(",")}
    for word in sorted(words.difference(map(str.lower, FLAGS))):
        raise BadValue(f"{quoted(word)} is not a flag of a QOS", suggest(word, FLAGS))
    # Every QOS of the site has that one.
    return {f"flag {word}": "on" for word in sorted(words - {"denyonlimit"})}


Reader = Callable[[str, str], Fields]
SHARED: dict[str, Reader] = {
    **dict.fromkeys(("GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "Priority"), _count),
    **dict.fromkeys(("GrpWall", "MaxWall"), _minutes),
    **dict.fromkeys(("GrpTRES", "GrpTRESMins", "GrpTRESRunMins"), _tres),
    **dict.fromkeys(("MaxTRESPerJob", "MaxTRESMinsPerJob", "MaxTRESPerNode"), _tres),
}
OF_ASSOCIATION = SHARED | dict.fromkeys(("Fairshare", "MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"), _count)
OF_QOS: dict[str, Reader] = {
    **SHARED,
    **dict.fromkeys(("UsageFactor", "UsageThreshold", "LimitFactor"), _factor),
    **{
        f"Max{what}Per{whom}": _tres if "TRES" in what else _count
        for what in ("Jobs", "JobsAccrue", "SubmitJobs", "TRES", "TRESRunMins")
        for whom in ("User", "Account")
    },
    "MinTRESPerJob": _tres,
    "PreemptExemptTime": _minutes,
    "Flags": _flags,
}


def own_fields(key: str, text: str, known: Mapping[str, Reader]) -> Fields:
    """Raises BadValue."""
    name = re.sub("(pu|pa|pj)$", lambda match: SHORT_ENDINGS[match[0]], key.lower())
    name, readers = SYNONYMS.get(name, name), {each.lower(): read for each, read in known.items()}
    if name not in readers:
        raise BadValue(f"{quoted(key)} is not a key that can be set here", suggest(key, known))
    return readers[name](name, text)

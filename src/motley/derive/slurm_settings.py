"""Slurm's `Key=value` settings: merging the site's own into Motley's, and spelling them safely."""

import re
from collections.abc import Mapping

from motley.model.slurm_values import listed

# Lists in which Motley's entries must stay when the site adds its own.
ADDING_KEYS = {
    "accountingstoragetres",
    "authaltparameters",
    "denyqos",
    "features",
    "gres",
    "grestypes",
    "jobsubmitplugins",
    "licenses",
    "parameters",
    "prologflags",
    "schedulerparameters",
    "slurmctldparameters",
}
# By the site's key: Motley's, which Slurm would prefer to it or refuse beside it.
SAME_THING = {
    "priority": ("prioritytier",),
    "propagateresourcelimits": ("propagateresourcelimitsexcept",),
    "shared": ("oversubscribe",),
    "socketsperboard": ("sockets",),
}


def merge(derived: Mapping[str, object], stated: Mapping[str, str]) -> dict[str, str]:
    """The site's value wins, whatever its key's letter case. An empty value removes the key."""
    merged = {key.lower(): (key, str(value)) for key, value in derived.items() if value is not None}
    for key, value in stated.items():
        spelling, ours = merged.get(key.lower(), (key, ""))
        if key.lower() in ADDING_KEYS:
            theirs = {_subject(key, word): word for word in listed(value)}
            kept = (theirs.get(_subject(key, word), word) for word in listed(ours))
            value = ",".join(dict.fromkeys([*kept, *listed(value)]))
        for synonym in SAME_THING.get(key.lower(), ()) if value else ():
            if not states(stated, synonym):
                merged.pop(synonym, None)
        merged[key.lower()] = (spelling, value)
    return {key: value for key, value in merged.values() if value}


def _subject(key: str, word: str) -> str:
    """What an entry of a list is about, without its amount or sockets."""
    if key.lower() == "features":
        # A node can be in rack=3 and rack=4.
        return word
    if key.lower() == "gres":
        return re.sub(r"(:\d+[kmgtp]?)?(\(s:.*)?$", "", word.lower(), count=1)
    divider = "[=:*]" if key.lower() == "licenses" else "="
    return re.split(divider, word.lower())[0].removeprefix("job_submit/")


def states(stated: Mapping[str, str], *keys: str) -> bool:
    return not {key.lower() for key in keys}.isdisjoint(map(str.lower, stated))


def spell(settings: Mapping[str, object]) -> list[str]:
    """One word for each setting, which Slurm reads back as exactly this key and value."""
    words = []
    for key, value in settings.items():
        text = ("YES" if value else "NO") if isinstance(value, bool) else str(value)
        if not key.isidentifier() or not text.isprintable() or '"' in text or "\\" in text:
            raise ValueError(f"{key!r} or its value cannot be written as a Slurm setting")
        text = text.replace("#", "\\#")
        words.append(f'{key}="{text}"' if " " in text or not text else f"{key}={text}")
    return words

"""Random edits of the default lab's site, drawn from the model's own keys."""

import copy
import json
import re
import types
import typing
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from motley.model.description import Description

# The keys that decide what becomes of a job, and some that must not.
DRAWN = re.compile(
    r"partitions\.|policy\.|slurm$|users\.local\.\*\.(name|shell)|names\.extra|health\.interval|access\.tokens"
    r"|overrides\.\*\.(cpu\.|cpus|memory|real_memory|features|gpus|weight|reserved_cores|offline|files|slurm)"
)
# They need a licence server, or a directory.
LEFT_OUT = re.compile(r"policy\.licences\.\*\.(flexlm|feature)|partitions\.\*\.node_sets|policy\.from_groups")
USERS, ACCOUNTS = ["alice", "bob", "ops"], ["science", "physics", "staff", "chem"]
QOS, LICENCES = ["normal", "low", "urgent", "spare"], ["ansys", "matlab"]
NODES, PARTITIONS = ["cpu1", "cpu2", "gpu1"], ["cpu", "gpu", "x86", "short"]
FEATURES, TIMES = ["fat", "ssd"], ["10m", "1h", "4h", "2d"]
NAMES = {
    "partitions": PARTITIONS,
    "overrides": NODES,
    "accounts": ACCOUNTS,
    "users": USERS,
    "local": USERS,
    "qos": QOS,
    "licences": LICENCES,
    "reservations": ["class", "builds"],
}
# Half a day away, so that no job meets it while the test runs.
CLOCK = f"{datetime.now(UTC) + timedelta(hours=12):%H}:00"
# By the end of a key's path. The longest that fits counts.
VALUES = {
    "groups": [["cpu"], ["gpu"], ["cpu", "gpu"]],
    "hosts": NODES,
    "exclude": NODES,
    "max_time": TIMES,
    "default_time": TIMES,
    "grace_time": ["1m", "5m"],
    "exempt_time": ["1m", "1h"],
    "half_life": ["1d", "14d"],
    "max_age": ["1d", "14d"],
    "window": ["1d", "3d"],
    "interval": ["3s", "10s"],
    "health.interval": [30, 120],
    "duration": ["1h", "4h"],
    "start": [CLOCK, f"monday {CLOCK}"],
    "repeat": ["daily", "weekly", "weekdays", "weekends"],
    "when_preempted": ["requeue", "cancel", "suspend"],
    "mode": ["requeue", "cancel", "suspend"],
    "by": ["qos", "partition"],
    "billing.cpu": [1, 2],
    "billing.gpu": [1, 30],
    "cpu_hours": [1, 1000],
    "gpu_hours": [0, 100],
    "per": ["month", "year"],
    "partitions.*.qos": QOS,
    "level": ["operator", "admin"],
    "cpus": [1, 2, 4],
    "nodes": [1, 2],
    "jobs": [1, 3, 20],
    "jobs_per_user": [5, 20],
    "submitted": [2, 20],
    "count": [1, 2, 3],
    "sockets": [1, 2],
    "cores": [1, 2],
    "threads": [1, 2],
    "reserved_cores": [0, 1],
    "memory": ["1G", "2G", "4G"],
    "real_memory": [500, 1200],
    "gpus": [1, 2, {"standin": 1}],
    "overrides.*.gpus": [
        [],
        [{"type": "standin"}],
        [{"type": "standin", "count": 2}],
        [{"type": "other", "count": 2}],
    ],
    "licences": [{"ansys": 1}, {"matlab": 1}],
    "features": [["fat"], ["ssd"], FEATURES],
    "offline": ["a fan"],
    "files": [[{"path": "/etc/motley-test-marker", "content": "here\n"}]],
    "parent": ACCOUNTS,
    "default_account": ACCOUNTS,
    "accounts": ACCOUNTS,
    "users": USERS,
    "coordinators": USERS,
    "description": ["Some work"],
    "name": ["Some One"],
    "shell": ["/bin/sh", "/bin/bash"],
    "extra": [{"printer": "192.0.2.9"}],
    "qos": [["normal"], ["low"], ["normal", "low", "urgent"], QOS],
    "default_qos": QOS,
    "preempts": QOS,
    "priority.qos": [0, 500],
    **dict.fromkeys(
        ("tier", "weight", "shares", "priority", "fairshare", "age", "partition", "size"), (1, 5, 50)
    ),
    "slurm": [
        {"MaxArraySize": 2},
        {"MaxMemPerNode": 600},
        {"JobAcctGatherType": "jobacct_gather/linux"},
        {"MinJobAge": 600},
    ],
    "overrides.*.slurm": [{"TmpDisk": 100}, {"MemSpecLimit": 400}],
    "partitions.*.slurm": [
        {"AllowAccounts": "science"},
        {"DenyAccounts": "physics"},
        {"AllowQos": "normal"},
        {"DenyQos": "low"},
        {"AllowGroups": "alice"},
        {"MaxNodes": 1},
        {"MinNodes": 2},
        {"MaxCPUsPerNode": 1},
        {"MaxMemPerNode": 600},
        {"QOS": "spare"},
    ],
}
# What a new entry cannot do without.
SEEDS = {
    "licences": {"count": 1},
    "reservations": {"hosts": "cpu2", "users": ["alice"]},
    "cpu": {"cores": 2},
}


def model_keys(model=Description, path=()):
    """Each key's path, with * for a name, and whether it is a switch."""
    for name, field in model.model_fields.items():
        kind, here = _bare(field.annotation), (*path, name)
        if typing.get_origin(kind) is dict and _is_section(inner := _bare(typing.get_args(kind)[1])):
            kind, here = inner, (*here, "*")
        yield from model_keys(kind, here) if _is_section(kind) else [(".".join(here), kind is bool)]


def _bare(kind):
    while typing.get_origin(kind) in (typing.Annotated, typing.Union, types.UnionType):
        kind = typing.get_args(kind)[0]
    return kind


def _is_section(kind):
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def drawn_keys():
    """With the values of each. A key that has none is a new one, and needs a line in VALUES."""
    found = {}
    for key, is_switch in model_keys():
        if DRAWN.match(key) and not LEFT_OUT.match(key):
            ends = [end for end in VALUES if f".{key}".endswith(f".{end}")]
            found[key] = [True, False] if is_switch else VALUES[max(ends, key=len)] if ends else []
    return found


def edited(data, random):
    """A copy with one or two edits, and words for them."""
    data = copy.deepcopy(data)
    edits = random.choices((_set, _delete, _rename), (6, 3, 1), k=random.choice((1, 2, 2)))
    return data, "; ".join(edit(data, random) for edit in edits)


def _set(data, random):
    # By section first, as the limits of the policy would outnumber all other keys.
    keys = drawn_keys()
    section = random.choice(
        sorted({key.rpartition("*")[0].split(".*")[0] or key.split(".")[0] for key in keys})
    )
    section = random.choice((section, "partitions", "overrides", "policy.accounts", "policy.qos"))
    key = random.choice([key for key in keys if key.startswith(section)])
    *path, last = key.split(".")
    place, value = data, copy.deepcopy(random.choice(keys[key]))
    for index, step in enumerate(path):
        seed = SEEDS.get(path[index - 1] if step == "*" else step) if step in ("*", "cpu") else None
        step = path[index] = random.choice(NAMES[path[index - 1]]) if step == "*" else step
        place = place.setdefault(step, copy.deepcopy(seed or {}))
    place[last] = place.get(last, {}) | value if key == "slurm" else value
    return f"{'.'.join(path)}.{last} = {value}"


def _entries(place, path=()):
    for key, value in place.items():
        yield place, (*path, key)
        yield from _entries(value, (*path, key)) if isinstance(value, dict) else ()


def _delete(data, random):
    own = re.compile(r"(partitions|overrides|policy)\.|users\.local\.bob$|slurm\.(Max|Min|JobAcct)")
    place, path = random.choice([each for each in _entries(data) if own.match(".".join(each[1]))])
    del place[path[-1]]
    return f"no {'.'.join(path)}"


def _rename(data, random):
    """Wherever it is named."""
    names = random.choice((ACCOUNTS, QOS[1:], LICENCES, ["x86", "short"], FEATURES))
    text = json.dumps(data)
    old = random.choice([name for name in names if f'"{name}"' in text] or names)
    new = random.choice([name for name in names if f'"{name}"' not in text] or [f"{old}2"])
    data.update(json.loads(text.replace(f'"{old}"', f'"{new}"')))
    return f"{old} is renamed {new}"

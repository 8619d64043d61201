"""How the offline commands grow with the cluster: `.venv/bin/python benchmarks/scale.py`."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml

from motley.engine.playbook import ansible_environment

SIZES = (1_000, 10_000)
RUNS = 3
RACK = 100
HARDWARE = {
    "xeon": {"arch": "x86_64", "cpu": {"sockets": 2, "cores": 20}, "memory": "192G"},
    "kunpeng": {"arch": "aarch64", "cpu": {"sockets": 2, "cores": 64}, "memory": "192G"},
    "a100box": {
        "arch": "x86_64",
        "cpu": {"cores": 64},
        "memory": "1T",
        "gpus": [{"type": "a100", "count": 4}],
    },
}


def site(nodes: int) -> dict[str, Any]:
    """A group for each rack, on two networks; an override in each rack; one mixed partition."""
    types = list(HARDWARE)
    racks = {
        f"rack{rack}": {
            "hosts": f"n[{rack * RACK + 1:05}-{(rack + 1) * RACK:05}]",
            "roles": ["compute"],
            "hardware": types[rack % len(types)],
            "interfaces": {"mgmt": {"base": "10.1.1.0"}, "ib": {"base": "10.2.1.0"}},
        }
        for rack in range(nodes // RACK)
    }
    head = {"hosts": "head1", "roles": ["controller", "login"], "interfaces": {"mgmt": {"ip": "10.1.0.1"}}}
    by_type = {each: [name for name, rack in racks.items() if rack["hardware"] == each] for each in types}
    return {
        "plugin": "motley.hpc.cluster",
        "name": "scale",
        "example": True,
        "os": "debian13",
        "networks": {
            "mgmt": {"subnet": "10.1.0.0/16"},
            "ib": {"kind": "infiniband", "subnet": "10.2.0.0/16"},
        },
        "hardware": HARDWARE,
        "groups": {"head": head, **racks},
        "overrides": {f"n{number:05}": {"offline": f"ticket {number}"} for number in range(7, nodes, RACK)},
        "partitions": {"any": {}, **{each: {"groups": groups} for each, groups in by_type.items()}},
        "shares": {"home": {"path": "/home", "server": "head1"}},
    }


def with_lustre(plain: dict[str, Any]) -> dict[str, Any]:
    """Each rack gets an LNet and a router of its own, which also serves the next rack."""
    groups, racks = dict(plain["groups"]), [name for name in plain["groups"] if name != "head"]
    storage = {"device": "ib0", "lnet": "o2ib"}
    for index, name in enumerate(racks):
        nets = [f"o2ib{(index + step) % len(racks) + 1}" for step in (0, 1)]
        ib = {"device": "ib0", "base": "10.2.1.0", "lnet": nets[0]}
        groups[name] = groups[name] | {"interfaces": groups[name]["interfaces"] | {"ib": ib}}
        groups[f"router{index}"] = {
            "hosts": f"rtr{index + 1}",
            "roles": ["lnet_router"],
            "interfaces": {
                "mgmt": {"base": "10.1.0.10"},
                "opa": storage | {"base": "10.3.0.0"},
                "ib": {"device": "ib1", "base": "10.2.0.0", "lnet": nets},
            },
        }
    servers = {"hosts": "oss[1-40]", "roles": ["lustre_server"], "managed": False}
    scratch = {"servers": "storage", "mgs": "oss[1-2]", "mount": "/lustre", "clients": racks}
    return plain | {
        "networks": plain["networks"] | {"opa": {"kind": "omnipath", "subnet": "10.3.0.0/16"}},
        "groups": groups | {"storage": servers | {"interfaces": {"opa": storage | {"base": "10.3.1.0"}}}},
        "lustre": {"version": "2.17.0", "filesystems": {"scratch": scratch}},
    }


def measure(command: list[str]) -> tuple[float, float]:
    """Wall seconds and peak MB of a whole process, start-up included."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=ansible_environment(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    commands = {
        "check": "motley check --site {site}",
        "check, with Lustre": "motley check --site {site}-lustre",
        "render --hosts head1": "motley render --site {site} --hosts head1 --out {site}/out",
        "ansible-inventory --graph": "ansible-inventory -i {site}/cluster.yml --graph",
    }
    print(f"| command | {' | '.join(f'{size:,} nodes' for size in SIZES)} | time ratio |\n{'| --- ' * 4}|")
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            for folder, data in ((f"{size}", site(size)), (f"{size}-lustre", with_lustre(site(size)))):
                Path(scratch, folder).mkdir()
                Path(scratch, folder, "cluster.yml").write_text(yaml.safe_dump(data, sort_keys=False))
        for name, command in commands.items():
            results = []
            for size in SIZES:
                runs = [measure(command.format(site=f"{scratch}/{size}").split()) for _ in range(RUNS)]
                results.append([statistics.median(column) for column in zip(*runs, strict=True)])
            cells = " | ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in results)
            print(f"| `{name}` | {cells} | {results[-1][0] / results[0][0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()

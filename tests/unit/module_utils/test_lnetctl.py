"""Motley's reading of lnetctl, and the stand-in, both against transcripts of the real one."""

import re
import shlex
from dataclasses import dataclass

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.lustre.lnet_difference import difference
from ansible_collections.motley.hpc.plugins.module_utils.lustre.lnetctl import Route, import_text, read_lnet
from lnet_standin import VERSIONS, StandIn
from motley.derive.lnet import lnet_config
from samples import sample, samples

DEVICES = {
    "": {"eth0": "10.3.3.1", "eth1": "10.2.0.21", "eth2": "10.3.3.2", "eth3": None},
    "client": {"eth0": "10.3.3.1"},
    "rtr1": {"eth0": "10.3.0.21", "eth1": "10.2.0.21"},
    "rtr2": {"eth0": "10.3.0.22", "eth1": "10.2.0.22"},
    "server": {"eth0": "10.2.0.101"},
}


@dataclass
class Step:
    host: str
    command: str
    output: str = ""
    has_errors: bool = False
    status: int = 0


def steps(file):
    found = []
    for line in file.read_text().splitlines():
        if started := re.fullmatch(r"(\w*)\$ (.*)", line):
            found.append(Step(*started.groups()))
        elif ended := re.fullmatch(r"\[exit (\d+)\]", line):
            found[-1].status = int(ended[1])
        elif line.startswith("!"):
            found[-1].has_errors = True
        elif line.startswith("# ") and not found[-1].command.startswith("cat"):
            found.append(Step("", line))
        else:
            found[-1].output += line + "\n"
    return found


def in_any_order(routes):
    """The real one inserts each route at a random place."""
    return sorted(re.split(r"(?m)^(?= *- )", routes))


@pytest.mark.parametrize(
    "file", samples("lnet-real/*/*.txt"), ids=lambda file: f"{file.parent.name}/{file.stem}"
)
def test_stand_in_does_as_the_real_one_did(tmp_path, file):
    standin, conf = StandIn(tmp_path, file.parent.name, DEVICES), tmp_path / "lnet.conf"
    for step in steps(file):
        words = shlex.split(step.command.replace("/etc/lnet.conf", str(conf)), comments=True)
        if not words:
            standin.later = 1000
        elif words[0] == "cat":
            conf.write_text(step.output)
        elif words[0] == "rmmod":
            standin.unload(step.host)
        elif words[1] not in ("export", "peer"):
            result = standin.run(step.host, *words[1:])
            assert (result.returncode, bool(result.stderr)) == (step.status, step.has_errors), step.command
            # Counters and the health of routes depend on the moment.
            if words[2] == "show" and not step.host:
                same = in_any_order if words[1] == "route" else str
                assert same(result.stdout) == same(step.output), step.command


def read_transcript(name):
    said = {step.command: step.output for step in steps(sample(f"lnet-real/{name}.txt"))}
    return read_lnet(lambda *words: said.get(" ".join(["lnetctl", *words]), ""))


@pytest.mark.parametrize("version", VERSIONS)
def test_real_output_is_read(version):
    client, router = read_transcript(f"{version}/client"), read_transcript(f"{version}/router-by-commands")
    assert [(each.nid, each.devices, each.numbers["credits"]) for each in client.interfaces] == [
        ("10.3.3.1@tcp11", ["eth0"], 256)
    ]
    assert client.routes == [Route("tcp", "10.3.0.21@tcp11", 1, 0, "up")]
    assert (client.is_forwarding, client.settings["retry_count"]) == (False, 2)
    assert (router.is_forwarding, router.buffers) == (
        True,
        {"tiny": [4096], "small": [16384], "large": [1024]},
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_file_is_the_very_one_that_the_real_one_took(version):
    net = {"name": "tcp11", "interfaces": [{"device": "eth0"}]}
    route = {"net": "tcp", "gateway": "10.3.0.21@tcp11", "hop": 1, "priority": 0}
    tuned = net | {
        "tunables": {"peer_timeout": 180, "peer_credits": 32, "peer_buffer_credits": 0, "credits": 1024},
        "lnd_tunables": {"conns_per_peer": 4},
    }
    configs = {
        "client": {"nets": [net], "routes": [route]},
        "multi-rail": {
            "nets": [net | {"interfaces": [{"device": "eth0"}, {"device": "eth2"}]}],
            "routes": [route],
        },
        "one-interface-two-nets": {"nets": [net, net | {"name": "tcp12"}], "routes": []},
        "tunables": {"nets": [tuned]},
        "global": {"nets": [net], "settings": {"discovery": 0, "retry_count": 3}},
    }
    for name, config in configs.items():
        shown, imported, *_ = steps(sample(f"lnet-real/{version}/{name}.txt"))
        assert (import_text(config) + "\n", imported.status) == (shown.output, 0), name


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["kp001", "rtr1", "mds1"])
def test_commands_close_the_difference(tmp_path, campus, version, name):
    wanted = lnet_config(campus, campus.hosts[name]) | {"settings": {"retry_count": 3}}
    devices = {
        each["device"]: each["nid"].split("@")[0] for net in wanted["nets"] for each in net["interfaces"]
    }
    standin = StandIn(tmp_path, version, {"": devices})
    options = " ".join(f"{key}={value}" for key, value in wanted["module_options"].items())
    (tmp_path / "etc/modprobe.d").mkdir(parents=True)
    (tmp_path / "etc/modprobe.d/site.conf").write_text(f"options ko2iblnd {options}")

    def differs():
        return difference(read_lnet(lambda *words: standin.run("", *words).stdout), wanted)

    stale = [route | {"priority": 7} for route in wanted["routes"][:1]]
    (tmp_path / "conf").write_text(import_text({"nets": wanted["nets"], "routes": stale}))
    assert standin.run("", "import", tmp_path / "conf").returncode == 0
    found = differs()
    assert found.commands
    assert not found.needs_restart
    for words in found.commands:
        assert standin.run("", *words).returncode == 0
    assert differs().sentences() == []

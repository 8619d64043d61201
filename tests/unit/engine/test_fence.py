"""A rehearsal has no way to a real machine. A listener on loopback and a temporary folder stand for one."""

import getpass
import os
import socket
import subprocess
from contextlib import suppress

import pytest
import yaml

from motley.engine.evaluate import Evaluator, explained
from motley.engine.fence import MARK
from motley.engine.lookups import rehearsing
from motley.engine.playbook import ansible_environment, run_playbook
from motley.lab import machine
from motley.lab.network import SPARE_SUBNETS
from motley.lab.rehearsal import write_miniature
from motley.model.errors import BadInput
from sites import TINY, load, tiny_with


def listener(family, address):
    made = socket.socket(family)
    made.bind(address)
    made.listen(64)
    made.setblocking(False)
    return made


def callers(listening):
    found = 0
    with suppress(BlockingIOError):
        for _ in range(64):
            listening.accept()[0].close()
            found += 1
    return found


@pytest.fixture
def real():
    with listener(socket.AF_INET, ("127.0.0.1", 0)) as made:
        yield made


def ways_out(port, outside, folder, control):
    """By name. Each leaves a trace: a caller, or a file."""
    login = {"ansible_port": port, "ansible_ssh_common_args": "-F /dev/null", "ansible_timeout": 1}
    login |= {"ansible_host": "127.0.0.1", "ansible_connection": "ssh"}
    call = f"bash -c ': </dev/tcp/127.0.0.1/{port}'"
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{control}')"
    return {
        "address": [{"raw": "true", "delegate_to": "127.0.0.1", "vars": login}],
        "variables": [{"raw": "true", "vars": login}],
        "add_host": [{"add_host": {"name": "real", **login}}, {"raw": "true", "delegate_to": "real"}],
        "localhost": [{"raw": call, "delegate_to": "localhost"}],
        "local_action": [{"local_action": f"raw touch {outside}/made"}],
        "connection": [{"raw": f"touch {folder}/roles/made", "connection": "local"}],
        "lookup": [{"debug": {"msg": f'{{{{ lookup("pipe", "{call}") }}}}'}}],
        "socket": [{"local_action": f'raw python3 -c "{connect}"'}],
    }


@pytest.mark.skipif(bool(machine.obstacle()), reason="needs what the lab needs")
@pytest.mark.parametrize("is_fenced", [True, pytest.param(False, id="the-ways-work-without-it")])
def test_no_task_leaves_the_fence_but_to_a_lab_host(tmp_path_factory, real, is_fenced):
    machine.install_programs(print, ("bubblewrap", "socat", "openssh-client"))
    outside, folder, state = (tmp_path_factory.mktemp(name) for name in ("real", "site", "lab"))
    (outside / "roles").mkdir()
    (folder / "roles").symlink_to(outside / "roles")
    (state / "password").write_text("made up")
    control = outside / "roles/control"
    with listener(socket.AF_INET, ("127.0.0.1", 0)) as lab, listener(socket.AF_UNIX, str(control)) as master:
        (state / "ssh_config").write_text(
            f"Host *\n  HostName 127.0.0.1\n  Port {lab.getsockname()[1]}\n  BindInterface lo\n"
        )
        keys = {"example": False, "ssh": {"config": f"{state}/ssh_config", "user": getpass.getuser()}}
        site = load(folder, tiny_with(yaml.safe_dump(keys | {"secrets": {"folder": f"{state}/secrets"}})))
        if is_fenced:
            (folder / MARK).touch()
        ways = ways_out(real.getsockname()[1], outside, folder, control)
        tasks = [{"name": name, **task} for name, each in ways.items() for task in each]
        tasks.append({"name": "lab host", "raw": "true", "vars": {"ansible_timeout": 1}})
        play = {"hosts": "node1", "gather_facts": False, "ignore_errors": True, "ignore_unreachable": True}
        (playbook := state / "play.yml").write_text(yaml.safe_dump([play | {"tasks": tasks}]))
        run_playbook(playbook, site.file, ["node1"], {}, state / "password", state / "log", lambda _: None)
        log = (state / "log").read_text()
        assert all(f"TASK [{name}]" in log for name in ways), log
        assert callers(lab) == 1, log
        traces = (callers(real), callers(master), len([*outside.rglob("made")]))
        assert traces == ((0, 0, 0) if is_fenced else (5, 1, 2)), log


@pytest.fixture
def looking_up(tmp_path):
    """Gives a site whose variable for one of Motley's roles is that expression."""

    acting = f"{{{{ lookup('pipe', 'touch {tmp_path}/made') }}}}"

    def make(expression):
        (file := tmp_path / "site/group_vars/all.yml").parent.mkdir(parents=True)
        file.write_text(yaml.safe_dump({"chrony_servers": [f"{{{{ {expression} }}}}"], "acting": acting}))
        (tmp_path / "inner.j2").write_text(acting)
        return load(tmp_path / "site", TINY)

    return make


@pytest.mark.parametrize(
    "expression",
    [
        "lookup('pipe', 'touch DIR/made')",
        "q('ansible.builtin.' ~ 'lines', 'touch DIR/made')",
        "lookup('password', 'DIR/made')",
        "lookup('template', 'DIR/inner.j2')",
        "query('env' and 'pipe', 'touch DIR/made')",
        "hostvars.node2.acting",
    ],
)
def test_motley_itself_runs_no_lookup_that_acts(tmp_path, looking_up, expression):
    site = looking_up(expression.replace("DIR", str(tmp_path)))
    small, _ = write_miniature(site, tmp_path / "small", SPARE_SUBNETS[0])
    with pytest.raises(BadInput, match="a rehearsal runs no lookup"):
        time_servers(small)
    with rehearsing(), pytest.raises(BadInput, match="a rehearsal runs no lookup"):
        time_servers(site)
    assert not (tmp_path / "made").exists()
    time_servers(site)
    assert (tmp_path / "made").exists()


def time_servers(site):
    evaluator = Evaluator(site)
    variables = evaluator.variables("node1")
    with explained("node1"):
        return evaluator.templar(variables).template(variables["chrony_servers"])


def test_lookup_that_only_reads_runs(tmp_path, looking_up):
    small, _ = write_miniature(looking_up("lookup('env', 'HOME')"), tmp_path / "small", SPARE_SUBNETS[0])
    assert time_servers(small) == [os.environ["HOME"]]


def test_plain_ansible_refuses_a_miniature(tmp_path):
    small, _ = write_miniature(load(tmp_path / "site", TINY), tmp_path / "small", SPARE_SUBNETS[0])
    command = ["ansible-inventory", "--inventory", small.file, "--graph"]
    result = subprocess.run(
        command, env=ansible_environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.returncode
    assert "is a rehearsal" in result.stderr

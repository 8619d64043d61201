"""The code that runs on the hosts, on files in a scratch folder."""

import base64
import getpass
import grp
import os
import subprocess

import pytest

from ansible_collections.motley.hpc.plugins.module_utils import host
from ansible_collections.motley.hpc.plugins.module_utils.host import HostError, Run
from ansible_collections.motley.hpc.plugins.module_utils.packages import apt
from ansible_collections.motley.hpc.plugins.module_utils.programs import attempt_script
from ansible_collections.motley.hpc.plugins.module_utils.state import services
from ansible_collections.motley.hpc.plugins.module_utils.state.files import ensure_files
from ansible_collections.motley.hpc.plugins.module_utils.state.state_file import StateFile
from ansible_collections.motley.hpc.plugins.module_utils.storage import mounts
from motley.engine.state import unit_name
from motley.roles.declaration import Service


@pytest.fixture
def state_file(tmp_path):
    return StateFile(read_only=False, home=tmp_path / "state_file")


@pytest.fixture
def conf(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/conf").write_text("shipped")
    return tmp_path / "etc/conf"


def put(state_file, conf, text, check_mode=False, **more):
    owner = {"owner": getpass.getuser(), "group": grp.getgrgid(os.getgid()).gr_name, "mode": "0640"}
    wanted = {
        "path": str(conf),
        "content": base64.b64encode(text.encode()),
        "secret": False,
        "validate": [],
    }
    ensure_files(run := Run(check_mode), state_file, "role", [wanted | owner | more])
    return run


def test_first_original_is_kept_through_later_changes_and_comes_back(state_file, conf):
    assert [bool(put(state_file, conf, text).changes) for text in ("one", "two", "two")] == [
        True,
        True,
        False,
    ]
    ensure_files(Run(False), state_file, "role", [])
    assert conf.read_text() == "shipped"


def test_refused_file_never_goes_live(state_file, conf):
    with pytest.raises(HostError, match="old one stays"):
        put(state_file, conf, "bad", validate=["grep", "good", "%s"])
    assert [file.read_text() for file in conf.parent.iterdir()] == ["shipped"]


def test_check_mode_shows_a_diff_but_not_of_a_secret(state_file, conf):
    conf.chmod(0o644)
    assert put(state_file, conf, "new", check_mode=True, mode="0644").diffs[0]["after"] == "new"
    assert put(state_file, conf, "new", check_mode=True, mode="0644", secret=True).diffs == []
    assert put(state_file, conf, "new", check_mode=True).diffs == []
    conf.chmod(0o600)
    assert put(state_file, conf, "new", check_mode=True, mode="0644").diffs == []
    assert conf.read_text() == "shipped"


@pytest.fixture
def unit(monkeypatch):
    """A stand-in for systemd, with one unit that is always active."""
    status = {"ActiveState": "active", "SubState": "running", "UnitFileState": "enabled", "InvocationID": "1"}
    monkeypatch.setattr(services, "unit_status", lambda name: {"NeedDaemonReload": "no", **status})
    monkeypatch.setattr(
        services, "attempt", lambda *words, **_: subprocess.CompletedProcess(words, 0, "", "")
    )
    return status


def converge(state_file, **declared):
    services.ensure_service(run := Run(False), state_file, Service(name="d", **declared).model_dump())
    return run


@pytest.mark.usefixtures("unit")
def test_restart_stays_owed_until_the_health_check_passes(state_file, conf):
    put(state_file, conf, "one")
    with pytest.raises(HostError, match="not healthy"):
        converge(
            state_file, restart_on=[str(conf)], health_check=["ping"], health_check_output="UP", timeout=0
        )
    assert [converge(state_file, restart_on=[str(conf)]).changes for _ in range(2)] == [["restart d"], []]


@pytest.mark.usefixtures("unit")
def test_mending_a_hand_edit_reloads_the_daemon(state_file, conf):
    put(state_file, conf, "one")
    converge(state_file, reload_on=[str(conf)])
    conf.write_text("edited, and perhaps reloaded")
    put(state_file, conf, "one")
    assert converge(state_file, reload_on=[str(conf)]).changes == ["reload d"]


def test_change_that_needs_an_empty_node_is_pending_until_the_unit_restarts(state_file, conf, unit):
    assert not converge(state_file, restart_when_drained=[str(conf)]).pending
    put(state_file, conf, "one")
    runs = [converge(state_file, restart_when_drained=[str(conf)]) for _ in range(2)]
    assert [(run.changes, len(run.pending)) for run in runs] == [([], 1), ([], 1)]
    unit["InvocationID"] = "2"
    assert not converge(state_file, restart_when_drained=[str(conf)]).pending


def test_second_change_is_pending_though_no_run_saw_the_restart(state_file, conf, unit):
    converge(state_file, restart_when_drained=[str(conf)])
    put(state_file, conf, "one")
    converge(state_file, restart_when_drained=[str(conf)])
    unit["InvocationID"] = "2"
    put(state_file, conf, "two")
    assert converge(state_file, restart_when_drained=[str(conf)]).pending


def test_mount_unit_is_named_as_systemd_names_it():
    assert unit_name("/srv/my-data/v1.0") == "srv-my\\x2ddata-v1.0.mount"


@pytest.mark.usefixtures("unit")
def test_mount_that_another_pulls_in_has_nothing_pending(state_file, conf, monkeypatch):
    monkeypatch.setattr(mounts, "_can_read", lambda *_: False)
    converge(state_file, restart_when_drained=[str(conf)])
    put(state_file, conf, "new")
    service = Service(name="d", restart_when_drained=[str(conf)]).model_dump()
    mounts.ensure_mounts(run := Run(False), state_file, [{"path": "/not/mounted/before", "service": service}])
    assert not run.pending


@pytest.mark.parametrize(
    ("together", "states"),
    [
        ("ActiveState=active\n\nActiveState=failed\n", ["active", "failed", "asked"]),
        ("ActiveState=active\n", ["asked"] * 3),
    ],
)
def test_units_are_read_together_unless_that_breaks_off(monkeypatch, together, states):
    monkeypatch.setattr(services, "_read_ahead", {})
    monkeypatch.setattr(services, "attempt", lambda *words: subprocess.CompletedProcess(words, 0, together))
    monkeypatch.setattr(services, "execute", lambda *_: "ActiveState=asked\n")
    services.read_ahead(["lnet", "home.mount"])
    names = ("lnet.service", "home.mount", "home")
    assert [services.unit_status(name)["ActiveState"] for name in names] == states


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        ("import sys; print(sys.argv[1]); sys.exit(0)", 0, "pending"),
        ("raise SystemExit('no card')", 1, "no card"),
        ("edited by hand", 1, "SyntaxError"),
        (None, 1, "FileNotFoundError"),
    ],
)
def test_script_in_this_process_ends_as_in_its_own(tmp_path, text, status, said):
    if text:
        (tmp_path / "script").write_text(text)
    result = attempt_script(str(tmp_path / "script"), "pending")
    assert (result.returncode, said in result.stdout + result.stderr) == (status, True)


@pytest.mark.parametrize("first_time", ["exec sleep 60", "exit 100"])
def test_package_lists_are_fetched_again_after_a_hang_or_a_failure(tmp_path, monkeypatch, first_time):
    (program := tmp_path / "apt-get").write_text(
        f'#!/bin/sh\ncd {tmp_path}\ncase "$*" in *error-on=any*) {first_time};; esac\ntouch fetched\n'
    )
    program.chmod(0o755)
    monkeypatch.setattr(host, "SYSTEM_PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setattr(apt, "FIRST_UPDATE_SECONDS", 0.2)
    apt.update_lists()
    assert (tmp_path / "fetched").exists()

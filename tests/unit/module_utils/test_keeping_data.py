"""No file of the site's is lost or hidden: originals on a share, /etc/hosts, and folders under a mount."""

import base64
import getpass
import grp
import itertools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.host import Run
from ansible_collections.motley.hpc.plugins.module_utils.state.files import ensure_files
from ansible_collections.motley.hpc.plugins.module_utils.state.folders import release_folders
from ansible_collections.motley.hpc.plugins.module_utils.state.hosts_file import (
    is_block,
    with_block,
    without_block,
)
from ansible_collections.motley.hpc.plugins.module_utils.state.state_file import StateFile
from ansible_collections.motley.hpc.plugins.module_utils.storage import hidden_files, mounts

ORDERS = ["".join(each) for each in itertools.permutations("abc")]


@pytest.fixture
def shared(tmp_path):
    (tmp_path / "share").mkdir()
    (file := tmp_path / "share/motd").write_text("original")
    return file


@pytest.fixture
def give(tmp_path, shared):
    """Applies the entry with this text, or none, on hosts that each have a state file of their own."""
    owner = {"owner": getpass.getuser(), "group": grp.getgrgid(os.getgid()).gr_name, "mode": "0644"}

    def apply(hosts, text=None, path=shared):
        entry = {"path": str(path), "secret": False, "validate": [], **owner}
        files = [entry | {"content": base64.b64encode(text.encode())}] if text else []
        for host in hosts:
            ensure_files(Run(False), StateFile(read_only=False, home=tmp_path / host), "extras", files)

    return apply


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("texts", [["one"], ["one", "two"]])
@pytest.mark.parametrize("was", [{"motd": "original"}, {}])
def test_share_is_as_it_was_in_any_order(shared, give, order, texts, was):
    if not was:
        shared.unlink()
    for text in texts:
        give("abc", text)
    give(order)
    assert contents(shared.parent) == was


def test_original_survives_hosts_that_run_at_once(shared, give):
    for _ in range(10):
        for text in ("one", "two", None):
            with ThreadPoolExecutor() as pool:
                list(pool.map(give, "abcdef", [text] * 6))
        assert contents(shared.parent) == {"motd": "original"}


def test_original_survives_when_one_host_keeps_the_entry_for_longer(shared, give):
    give("ab", "one")
    give("a")
    give("b", "one")
    assert shared.read_text() == "one"
    give("b")
    assert shared.read_text() == "original"


def test_original_from_the_future_comes_back(shared, give):
    os.utime(shared, (2**32, 2**32))
    give("ab", "one")
    give("ab")
    assert shared.read_text() == "original"


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_original_survives_what_format_1_recorded(tmp_path, shared, give, order):
    """Each host saved what it found with `cp --archive`, and the second found Motley's file."""
    os.utime(shared, (10**9, 10**9))
    for host in "ab":
        (saved := tmp_path / host / "originals" / shared.relative_to("/")).parent.mkdir(parents=True)
        shutil.copy2(shared, saved)
        state_file = {"format": 1, "files": {str(shared): "extras"}, "secrets": [], "services": {}}
        (tmp_path / host / "ledger.json").write_text(json.dumps(state_file))
        shared.write_text("one")
    give(order)
    assert shared.read_text() == "original"


def test_original_survives_the_loss_of_the_ledger(tmp_path, shared, give):
    give("a", "one")
    (tmp_path / "a/ledger.json").unlink()
    give("a", "two")
    give("a")
    assert shared.read_text() == "original"


def test_folder_that_motley_made_goes_unless_it_has_files(tmp_path, shared, give):
    give("a", "one", shared.parent / "made/deeper/file")
    (shared.parent / "made/result").touch()
    give("a")
    release_folders(Run(False), StateFile(read_only=False, home=tmp_path / "a"), (), ())
    assert [each.name for each in (shared.parent / "made").iterdir()] == ["result"]


BLOCK = b"# BEGIN Motley\n127.0.0.1 localhost\n10.0.0.1 n1.example n1\n# END Motley\n"
OWN = b"127.0.0.1 localhost\n# caf\xe9\n10.0.0.9 printer\nfd00::1 n1\n127.0.1.1 n1 alias\n10.0.0.1 n1 old\n"


def test_own_lines_of_hosts_stay_and_only_a_clash_is_commented_out():
    merged = with_block(OWN, BLOCK)
    assert merged == BLOCK + OWN.replace(
        b"127.0.1.1 n1 alias\n",
        b"# Overruled by Motley: 127.0.1.1 n1 alias\n127.0.1.1 alias # Motley: the rest of the line above\n",
    )
    assert (with_block(merged, BLOCK), without_block(merged)) == (merged, OWN)


def test_only_the_block_alone_is_merged_into_a_file():
    cases = [("/etc/hosts", BLOCK), ("/etc/hosts", BLOCK + OWN), ("/etc/hosts", OWN), ("/etc/motd", BLOCK)]
    assert [is_block(*each) for each in cases] == [True, False, False, False]


def test_host_that_leaves_the_block_leaves_the_file():
    smaller = BLOCK.replace(b"10.0.0.1 n1.example n1\n", b"")
    assert with_block(b"10.0.0.8 above\n" + BLOCK + b"10.0.0.9 below", smaller) == (
        smaller + b"10.0.0.8 above\n10.0.0.9 below\n"
    )


def test_lines_added_to_a_file_that_motley_wrote_whole_stay():
    whole = b"# Managed by Motley. Changes made here are lost.\n127.0.0.1 localhost\n10.0.0.1 n1.example n1\n"
    assert with_block(whole + b"10.0.0.9 mine\n", BLOCK) == BLOCK + b"127.0.0.1 localhost\n10.0.0.9 mine\n"


@pytest.fixture
def homes(tmp_path, monkeypatch):
    """As on a fresh host: the skeleton in each, and the keys of Ansible's user."""
    (skeleton := tmp_path / "skel").mkdir()
    (skeleton / ".bashrc").write_text("shipped")
    for name in ("admin", "alice"):
        shutil.copytree(skeleton, tmp_path / "home" / name)
    (tmp_path / "home/admin/.ssh").mkdir()
    (tmp_path / "home/admin/.ssh/authorized_keys").write_text("key")
    monkeypatch.setattr(hidden_files, "SKELETON", skeleton)
    admin = SimpleNamespace(pw_dir=str(tmp_path / "home/admin"))
    monkeypatch.setattr(hidden_files, "pwd", SimpleNamespace(getpwnam=lambda _: admin))
    return tmp_path / "home"


@pytest.mark.parametrize("name", ["alice/thesis", "alice/.bashrc", "admin/notes", "stray"])
def test_new_share_is_refused_over_a_file_that_somebody_would_miss(tmp_path, homes, name):
    state_file, wanted = (
        StateFile(read_only=True, home=tmp_path),
        [{"path": str(homes), "source": "nas:/home"}],
    )
    assert list(mounts.mount_problems(state_file, wanted)) == []
    (homes / name).write_text("mine")
    (problem,) = mounts.mount_problems(state_file, wanted)
    assert f"would hide {homes / name};" in problem
    state_file.mounts["home.mount"] = wanted[0]
    assert list(mounts.mount_problems(state_file, wanted)) == []


@pytest.mark.parametrize(
    ("exported", "has_jobs", "is_refused"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_export_does_not_end_under_running_jobs(tmp_path, monkeypatch, exported, has_jobs, is_refused):
    monkeypatch.setattr(mounts, "live_mounts", lambda: {"/data": ("head1:/data", "nfs4")})
    monkeypatch.setattr(mounts, "has_running_steps", lambda: has_jobs)
    state_file = StateFile(read_only=True, home=tmp_path)
    state_file.mounts["data.mount"] = {"path": "/data", "source": "head1:/data", "exported": exported}
    assert bool(list(mounts.mount_problems(state_file, []))) == is_refused

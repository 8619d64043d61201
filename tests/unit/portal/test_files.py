"""The program that touches files, run as a user without privileges."""

import errno
import hashlib
import json
import os
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import motley_portal
from motley_portal.file_acts import browsing, naming
from motley_portal.gate import files as program_file

IS_ROOT = os.getuid() == 0
USER, OTHER, GROUP = (60001, 60002, 60003) if IS_ROOT else (os.getuid(), None, None)
# The tests' own may be where only root can reach it.
PYTHON = "/usr/bin/python3" if IS_ROOT else sys.executable
needs_root = pytest.mark.skipif(not IS_ROOT, reason="it gives files to other users")


class Home:
    def __init__(self, top):
        self.path, self.top = top / "home", top
        self.path.mkdir()
        self.own(self.path)

    def own(self, path):
        os.chown(path, USER, USER if IS_ROOT else -1, follow_symlinks=False)
        return path

    def file(self, name, content="old", mode=0o644):
        for folder in reversed((file := self.path / name).parents[: name.count("/")]):
            folder.mkdir(exist_ok=True)
            self.own(folder)
        file.write_text(content)
        self.own(file).chmod(mode)
        return file

    def link(self, name, target):
        (self.path / name).symlink_to(target)
        return self.own(self.path / name)

    def names(self):
        return sorted(os.listdir(self.path))

    def run(self, act, name, *words, content=b"new", room=None, roots=()):
        program = self.top.parent / "motley_portal/gate/files.py"
        roots = json.dumps([str(self.path), *map(str, roots)])
        user = {"user": USER, "group": USER, "extra_groups": [GROUP]} if IS_ROOT else {}
        with tempfile.TemporaryFile() as given:
            given.write(content)
            given.flush()
            done = subprocess.run(
                [PYTHON, "-IS", program, roots, act, self.path / name, *map(str, words)],
                stdin=given,
                capture_output=True,
                preexec_fn=room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))),
                **user,
            )
        said, _, self.rest = done.stdout.partition(b"\n")
        assert not done.stderr
        facts = json.loads(said)
        assert done.returncode == ("status" in facts)
        return facts

    def refusal(self, *words, **options):
        return self.run(*words, **options)["message"]


@pytest.fixture(scope="module")
def place():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        shutil.copytree(motley_portal.__path__[0], f"{name}/motley_portal")
        yield name


@pytest.fixture
def home(place):
    (top := Path(tempfile.mkdtemp(dir=place))).chmod(0o755)
    return Home(top)


def acl(*entries):
    """As the kernel stores one. An entry is a tag, permissions and an id."""
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def with_user(uid, permissions):
    return acl((1, 6, -1), (2, permissions, uid), (4, 4, -1), (16, 6, -1), (32, 6, -1))


def test_files_stay_inside_the_folders(home):
    other = home.file("../home2/file", "theirs")
    home.link("link", other)
    home.link("door", other.parent)
    for path in (other, "link", "../home2/file", "door/file"):
        assert home.run("read", path)["status"] == home.run("replace", path)["status"] == 403
    for words in (("create", "door/x"), ("delete", "door/file"), ("rename", "door/file", "x")):
        assert home.run(*words)["status"] == 403
    assert "slash" in home.refusal("rename", "link", "../x")
    assert home.run("search", "", "file", "")["entries"] == []
    assert (other.read_text(), os.listdir(other.parent)) == ("theirs", ["file"])


def test_only_plain_files_are_read_or_replaced(home):
    os.mkfifo(home.path / "pipe")
    home.file("folder/x")
    for name in ("pipe", "folder"):
        assert "not a plain file" in home.refusal("read", name)
        assert "not a plain file" in home.refusal("replace", name)


def test_file_is_replaced_only_when_asked_and_is_followed_from_an_offset(home):
    assert home.run("create", "out", content=b"old") == {}
    (file := home.path / "out").chmod(0o700)
    home.link("broken", "nowhere")
    assert home.run("create", "out")["status"] == home.run("create", "broken")["status"] == 409
    home.run("replace", "out", content=b"0123456789")
    assert (home.names(), file.stat().st_mode & 0o777) == (["broken", "out"], 0o700)
    for offset, most, piece in ((8, 4, b"89"), (0, 4, b"6789"), (10, 4, b""), (99, 20, b"0123456789")):
        home.run("read", "out", offset, most)
        assert home.rest == piece


def test_read_only_file_is_replaced_by_nothing(home):
    kept = home.file("kept", mode=0o444)
    home.file("other", "other")
    home.link("link", "kept")
    for words in (("replace", "kept"), ("replace", "link"), ("rename", "other", "kept", "replace")):
        assert "It is read-only" in home.refusal(*words)
    assert (kept.read_text(), home.names()) == ("old", ["kept", "link", "other"])


@needs_root
def test_acl_decides_what_is_read_only(home):
    os.chown(file := home.file("theirs", mode=0o666), OTHER, OTHER)
    os.setxattr(file, "system.posix_acl_access", with_user(USER, 4))
    assert "read-only for you" in home.refusal("replace", "theirs")
    os.setxattr(file, "system.posix_acl_access", with_user(USER, 6))
    assert (home.run("replace", "theirs"), file.read_text()) == ({}, "new")


@needs_root
@pytest.mark.parametrize(("owner", "group"), [(USER, GROUP), (USER, OTHER), (OTHER, GROUP)])
@pytest.mark.parametrize("has_acl", [True, False])
def test_replaced_file_keeps_its_owner_group_mode_and_acl(home, owner, group, has_acl):
    os.chown(file := home.file("shared", "long and old", 0o670), owner, group)
    os.setxattr(file, "user.note", b"mine")
    if has_acl:
        os.setxattr(file, "system.posix_acl_access", with_user(USER, 6))
    os.setxattr(home.path, "system.posix_acl_default", with_user(OTHER, 6))

    def access():
        facts, attributes = file.stat(), {name: os.getxattr(file, name) for name in os.listxattr(file)}
        return facts.st_uid, facts.st_gid, facts.st_mode, attributes

    before = access()
    assert home.run("replace", "shared") == {}
    assert (file.read_text(), access(), home.names()) == ("new", before, ["shared"])


def test_links_outlive_a_replacement(home):
    os.link(file := home.file("file"), twin := home.path / "twin")
    link = home.link("link", "file")
    home.run("replace", "link", content=b"longer")
    assert (link.is_symlink(), file.read_text(), twin.read_text()) == (True, "longer", "longer")


def test_writable_file_in_a_read_only_folder_is_replaced(home):
    (file := home.file("closed/file")).parent.chmod(0o555)
    assert (home.run("replace", "closed/file"), file.read_text()) == ({}, "new")


@pytest.mark.parametrize(("act", "name"), [("create", "new"), ("replace", "alone"), ("replace", "twin")])
def test_write_that_runs_out_of_room_changes_nothing(home, act, name):
    home.file("alone")
    os.link(home.file("file"), home.path / "twin")
    assert os.strerror(errno.EFBIG) in home.refusal(act, name, content=b"x" * 9000, room=4096)
    assert {file.name: file.read_text() for file in home.path.iterdir()} == dict.fromkeys(
        ("alone", "file", "twin"), "old"
    )


def test_write_that_is_stopped_leaves_nothing(tmp_path):
    command = [sys.executable, "-IS", program_file.__file__, '["/"]', "create", tmp_path / "new"]
    with tempfile.TemporaryFile() as given:
        given.truncate(2**31)
        with subprocess.Popen(command, stdin=given) as process:
            while not any(file.stat().st_size for file in tmp_path.iterdir()):
                assert process.poll() is None
            process.terminate()
    assert (process.returncode, os.listdir(tmp_path)) == (1, [])


@pytest.mark.parametrize("has_twin", [False, True])
def test_changed_file_is_not_overwritten(home, has_twin):
    file, digest = home.file("file"), hashlib.sha256(b"old").hexdigest()
    if has_twin:
        os.link(file, home.path / "twin")
    assert home.run("replace", "file", digest) == {}
    assert "has changed" in home.refusal("replace", "file", digest, content=b"newer")
    assert "deleted" in home.refusal("replace", "gone", digest)
    assert (file.read_text(), len(home.names())) == ("new", 1 + has_twin)


def test_rename_replaces_only_a_file_and_only_when_asked(home):
    home.file("a", "a")
    home.file("b", "b")
    home.file("folder/x")
    home.link("link", "b")
    assert home.run("rename", "a", "b")["status"] == 409
    assert "folder" in home.refusal("rename", "a", "folder", "replace")
    assert "folder" in home.refusal("rename", "folder", "a", "replace")
    assert "same file" in home.refusal("rename", "link", "b", "replace")
    for words in (("a", "b", "replace"), ("link", "pointer"), ("folder", "place")):
        assert home.run("rename", *words) == {}
    assert (home.names(), (home.path / "pointer").read_text()) == (["b", "place", "pointer"], "a")
    assert (home.path / "pointer").is_symlink()


def test_delete_takes_links_and_never_their_targets(home):
    kept = home.file("kept/file")
    home.file("folder/deep/.file")
    for name in ("link", "folder/link"):
        home.link(name, kept.parent)
    counted = home.run("describe", "folder", "count")
    assert (counted["files"], counted["folders"], counted["is_cut"]) == (2, 1, False)
    assert "not a file" in home.refusal("delete", "folder", "file")
    assert home.run("delete", "link", "link") == home.run("delete", "folder") == {}
    assert (home.names(), kept.read_text()) == (["kept"], "old")


@pytest.mark.parametrize("name", ["", "a/..", "a", "a/root", "linked", "../home"])
def test_top_folders_stay(home, name):
    file = home.file("a/root/file")
    roots = [file.parent, home.link("linked", home.top)]
    assert "top folders" in home.refusal("delete", name, roots=roots)
    assert "top folders" in home.refusal("rename", name, "x", roots=roots)
    assert file.exists()


def test_delete_that_stops_short_says_so(home, monkeypatch):
    home.file("folder/free")
    home.file("folder/closed/file").parent.chmod(0o555)
    assert "1 of its entries are deleted. closed/file: Permission denied" in home.refusal("delete", "folder")
    monkeypatch.setattr(naming, "DELETE_SECONDS", -1)
    with pytest.raises(OSError, match="Delete it again"):
        naming.delete(str(home.path / "folder"))


def test_pages_are_in_order_and_stat_only_their_own_entries(tmp_path, monkeypatch):
    files = [f"{letter}{number:03}" for number in range(150) for letter in "Ff"]
    links = [f"l{number:03}" for number in range(300)]
    for name in (*files, ".hidden"):
        (tmp_path / name).touch()
    for name in links:
        (tmp_path / name).symlink_to("F000")
    (tmp_path / "z").mkdir()
    asked = set()
    for name, real in (("stat", os.stat), ("lstat", os.lstat)):
        monkeypatch.setattr(os, name, lambda path, real=real, **how: asked.add(path) or real(path, **how))
    shown = []
    for first in range(0, 601, 50):
        asked.clear()
        shown += [each["name"] for each in browsing.listing(str(tmp_path), str(first), "50", "")["entries"]]
        assert 0 < len(asked) <= 50
    assert shown == ["z", *files, *links]
    assert browsing.listing(str(tmp_path), "9999", "50", "hidden")["first"] == 600


def test_search_says_what_it_left_out(home, monkeypatch):
    for name in ("a/b/Run[1].LOG", "a/run.txt", ".cache/run.log", "closed/run.log"):
        home.file(name)
    (home.path / "closed").chmod(0)

    def found(text, hidden=""):
        facts = home.run("search", "", text, hidden)
        assert (facts["cut"], facts["unread"]) == ("", 1)
        return [each["name"] for each in facts["entries"]]

    assert found("RUN") == ["a/b/Run[1].LOG", "a/run.txt"]
    assert found("n[1]") == found("*.log") == ["a/b/Run[1].LOG"]
    assert found("*.log", "hidden") == [".cache/run.log", "a/b/Run[1].LOG"]
    (home.path / "closed").chmod(0o700)
    for limit, value, cut in (("MOST_FOUND", 1, "results"), ("SEARCH_SECONDS", -1, "time")):
        monkeypatch.setattr(browsing, limit, value)
        assert browsing.search(str(home.path), "run", "")["cut"] == cut

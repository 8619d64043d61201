"""No command writes over the site, and none tells of a file in Python's words."""

import errno
import json

import pytest

from motley.commands.outputs import OUTPUTS
from motley.model.errors import Unreadable
from motley.model.file_errors import described
from motley.provisioning.vendor_csv import read_machines
from sites import tiny_with, write

MAC = "02:00:00:00:00:01"


@pytest.fixture
def site(tmp_path, monkeypatch):
    write(tmp_path / "site", tiny_with("files: [{path: /etc/motd, source: motd}]"))
    (tmp_path / "site/motd").write_text("Welcome\n")
    (tmp_path / "site/group_vars").mkdir()
    (tmp_path / "link.svg").symlink_to("site/cluster.yml")
    (tmp_path / "twin.svg").hardlink_to(tmp_path / "site/cluster.yml")
    monkeypatch.chdir(tmp_path / "site")
    return tmp_path / "site"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(("command", "flag"), OUTPUTS)
@pytest.mark.parametrize(
    "place", ["cluster.yml", "../link.svg", "../twin.svg", "motd", "group_vars/all.yml", "secrets/munge_key"]
)
def test_output_never_replaces_or_adds_to_what_the_site_is_read_from(site, motley, command, flag, place):
    before = contents(site)
    status, _, err = motley(command, f"--{flag}", place)
    assert (status, err.startswith(f"--{flag}: {place} is "), contents(site)) == (2, True, before)


@pytest.mark.parametrize(
    "words", ["diagram --out a.svg", "report --offline", "eject --out .", "render --out out"]
)
def test_own_output_is_written_again(site, motley, words):
    assert [motley(*words.split())[0] for _ in range(2)] == [0, 0]


def test_report_leaves_another_file_of_its_usual_name(site, motley):
    (site / "report.html").write_text("<!doctype html><title>Mine</title>")
    assert "is not an earlier output" in motley("report", "--offline")[2]


def test_render_does_not_replace_a_hosts_folder_that_holds_the_site(site, motley):
    (site.parent / ".motley-render").touch()
    site.rename(site.parent / "head1")
    assert "holds a part of the site" in motley("render", "--out", "..")[2]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("diagram --out motd/a.svg", 2, "motd: file exists; move it away, or name another place"),
        ("bench.read --log group_vars", 2, "group_vars: is a directory; a file is needed there"),
        ("diagram --out /dev/full", 1, "no space left on device; make room, and run again"),
        ("init --site loop/site", 2, ": too many levels of symbolic links; fix the link"),
        ("restore --backup ~no-such-user", 2, "is in the home of no user; give a full path"),
        ("bundle --check --out damaged", 2, "SHA256SUMS is damaged"),
    ],
)
def test_file_error_says_where_what_and_what_to_do(site, motley, words, status, said):
    (site / "loop").symlink_to("loop")
    (site / "damaged").mkdir()
    (site / "damaged/SHA256SUMS").write_bytes(b"\xff\xfe")
    ended, out, err = motley(*words.split(), "--json")
    assert (ended, said in err, json.loads(out)["error"]) == (status, True, err.strip())


def test_error_inside_another_programs_message_is_reworded():
    inner = OSError(errno.EISDIR, "Is a directory", "it's.new", None, "it's")
    assert described(f"Could not: {inner}.") == "Could not: it's: is a directory; a file is needed there."


@pytest.mark.parametrize("first", ["#1", "# 1", "#A7", "# rack one"])
def test_vendors_row_that_starts_with_a_hash_is_read_and_a_comment_is_not(first):
    rows = read_machines(f"#,host,mac\n# Rack 4, front\n#spares follow\n{first},n1,{MAC}\n")
    assert [(row.line, row.name, row.mac) for row in rows] == [(4, "n1", MAC)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("no,host,mac\n#1,n1,02:00\n", "is not a MAC address"),
        (f"host,mac\n#n1,{MAC}\n", "does not leave a machine out"),
        (f"mac\n# {MAC}\n", "does not leave a machine out"),
    ],
)
def test_row_that_starts_with_a_hash_is_never_dropped_in_silence(text, said):
    with pytest.raises(Unreadable, match=f"line 2: .*{said}"):
        read_machines(text)

import json

import pytest

from sites import TINY, tiny_with, write


@pytest.fixture
def render(motley, tmp_path):
    def run(hosts, text=TINY, status=0):
        write(tmp_path / "site", text)
        found = motley(
            "render", "--site", tmp_path / "site", "--out", tmp_path / "out", "--hosts", hosts, "--json"
        )
        assert found[0] == status, found
        return json.loads(found[1])

    return run


def set_group_vars(tmp_path, text):
    (tmp_path / "site/group_vars").mkdir(parents=True)
    (tmp_path / "site/group_vars/nodes.yml").write_text(text)


def test_secrets_are_left_out_and_none_is_made(render, tmp_path):
    text = tiny_with("users: {ldap: {uri: 'ldaps://a', base: dc=a, bind_dn: cn=b}}")
    left_out = render("node1", text)["hosts"]["node1"]["secrets_left_out"]
    assert left_out == [
        "/etc/sssd/conf.d/motley-password.conf",
        "/etc/ssh/ssh_known_hosts2",
        "/etc/munge/munge.key",
    ]
    assert not any((tmp_path / "out/node1" / path[1:]).exists() for path in left_out)
    assert [path.name for path in (tmp_path / "site").iterdir()] == ["cluster.yml"]


@pytest.mark.parametrize(
    ("system", "start", "has_conf"),
    [("debian13", "--systemd --conf-server head1\n", False), ("debian12", "-D -s\n", True)],
)
def test_slurmd_suits_its_version(render, tmp_path, system, start, has_conf):
    files = render("node1", TINY.replace("debian13", system))["hosts"]["node1"]["files"]
    assert (
        f"slurmd -N node1 {start}" in (tmp_path / "out/node1/etc/systemd/system/slurmd.service").read_text()
    )
    assert ("/etc/slurm/slurm.conf" in files) == has_conf


def test_group_vars_override_role_variables(render, tmp_path):
    set_group_vars(tmp_path, "slurmd_kept_logs: '{{ 40 + 2 }}'")
    render("node1")
    assert "rotate 42" in (tmp_path / "out/node1/etc/logrotate.d/slurmd").read_text()


def test_broken_group_vars_give_a_message_and_no_files(render, tmp_path):
    set_group_vars(tmp_path, "slurmd_kept_logs: '{{ nobody_set_this }}'")
    assert "nobody_set_this" in render("head1,node1", status=2)["error"]
    assert not (tmp_path / "out").exists()


def test_second_render_leaves_no_stale_file(render, tmp_path):
    render("node1", tiny_with("files: {path: /etc/old, content: x}"))
    render("node1")
    assert not (tmp_path / "out/node1/etc/old").exists()


def test_folder_that_render_did_not_make_is_left_alone(render, tmp_path):
    (tmp_path / "out/node1").mkdir(parents=True)
    (tmp_path / "out/node1/mine").touch()
    render("node1", status=2)
    assert (tmp_path / "out/node1/mine").exists()


def test_site_file_may_not_take_a_roles_path(render):
    text = tiny_with("files: {path: /etc/slurm/slurm.conf, content: x}")
    assert "already managed by the role slurm" in render("head1", text, status=2)["error"]


def test_mirror_replaces_the_sources(render, tmp_path):
    render("node1", tiny_with("repositories: {mirror: 'http://mirror.example.org/debian'}"))
    sources = (tmp_path / "out/node1/etc/apt/sources.list").read_text()
    assert sources.splitlines()[1:] == ["deb http://mirror.example.org/debian trixie main non-free-firmware"]


def test_many_hosts_rendered_side_by_side_each_get_their_own_files(render, tmp_path):
    hosts = render("nodes", TINY.replace("[1-3]", "[1-16]"))["hosts"]
    assert len(hosts) == 16
    for name in hosts:
        assert f"-N {name} " in (tmp_path / "out" / name / "etc/systemd/system/slurmd.service").read_text()

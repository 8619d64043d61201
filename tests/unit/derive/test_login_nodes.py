"""Which hosts get users' tools and scratch folders, and which sites are refused."""

import pytest

from motley.derive.roles import ansible_roles
from motley.derive.slurm import cluster_settings
from motley.derive.user_scratch import scratch_users, scratch_variables
from motley.engine.evaluate import Evaluator
from motley.model.keys.login import TOOLS
from sites import load, routed_with, tiny_with, write

LOCAL = "local: {user1: {uid: 2001}}"
LDAP = "ldap: {uri: 'ldaps://ldap.example.org', base: dc=example}"


def with_role(site, role):
    return [name for name, host in site.hosts.items() if ansible_roles(site, host)[role]]


def tools_of(site):
    (state,) = (each for each in Evaluator(site).states("head1") if each.name == "login_tools")
    return state.declared


def test_login_nodes_alone_get_tools_unless_the_list_is_empty(tmp_path):
    assert with_role(load(tmp_path), "login_tools") == ["head1"]
    assert with_role(load(tmp_path, tiny_with("login: {tools: []}")), "login_tools") == []


def test_role_has_the_same_tools_without_a_site(tmp_path):
    evaluator = Evaluator(load(tmp_path))
    templar = evaluator.templar(evaluator.roles["login_tools"].over({}))
    assert tuple(templar.resolve_variable_expression("login_tools_names")) == TOOLS


@pytest.mark.parametrize(
    ("system", "packages"),
    [
        ("debian12", ["vim", "pkgconf", "tmux"]),
        ("rocky9", ["vim-enhanced", "pkgconf-pkg-config", "tmux"]),
        ("openeuler24.03", ["vim-enhanced", "pkgconf", "tmux"]),
    ],
)
def test_list_replaces_the_usual_tools_with_each_systems_packages(tmp_path, system, packages):
    changes = f"{{os: {system}, scheduler: {{install: false, version: '24.11'}}}}"
    declared = tools_of(
        load(tmp_path, tiny_with("login: {tools: [vim, pkg-config, tmux]}", tiny_with(changes)))
    )
    assert (list(declared.packages), list(declared.files)) == (packages, [])


@pytest.mark.parametrize(
    ("users", "options", "opens"),
    [
        (LOCAL, "rw", False),
        (f"{LOCAL}, {LDAP}", "rw", True),
        ("", "rw,root_squash", True),
        (LDAP, "rw,no_root_squash", False),
    ],
)
def test_server_opens_its_share_only_if_nobody_else_could_make_a_folder(tmp_path, users, options, opens):
    share = f"path: /scratch, server: nfs1, export: /srv/s, export_options: '{options}', user_scratch: true"
    changes = f"{{groups: {{files: {{hosts: nfs1}}}}, users: {{{users}}}, shares: {{s: {{{share}}}}}}}"
    site = load(tmp_path, tiny_with(changes))
    server, login = site.hosts["nfs1"], site.hosts["head1"]
    assert with_role(site, "user_scratch") == [*site.hosts]
    assert [scratch_variables(site, host)["opens"] for host in (server, login)] == [opens, False]
    assert [scratch_variables(site, host)["path"] for host in (server, login)] == ["", "/scratch"]
    assert [scratch_users(site, host) for host in (server, login)] == [[*site.description.users.local], []]


def test_clients_of_lustre_make_folders_and_jobs_get_a_task_prolog(tmp_path):
    site = load(tmp_path, routed_with("lustre: {filesystems: {work: {user_scratch: true}}}"))
    assert with_role(site, "user_scratch") == ["node1", "node2", "node3"]
    assert scratch_variables(site, site.hosts["node1"])["path"] == "/work"
    assert cluster_settings(site)["TaskProlog"] == "/etc/slurm/motley-task-prolog"


def share(keys, name="a"):
    return f"{name}: {{user_scratch: true, {keys}}}"


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ("login: {tools: false}", "write [] for no tools"),
        (f"shares: {{{share('path: /home, server: head1')}}}", "holds the users' homes"),
        (f"shares: {{{share('path: /s, server: head1, options: ro')}}}", "mounted read-only"),
        (f"shares: {{{share('path: /s, server: head1, export_options: ro')}}}", "could not write"),
        (f"shares: {{{share('path: /s, server: head1, clients: head')}}}", "jobs in nodes will find no"),
        (
            f"shares: {{{share('path: /s, server: head1')}, {share('path: /t, server: head1', 'b')}}}",
            "scratch folders in /s already",
        ),
    ],
)
def test_site_is_told_what_cannot_work(motley, tmp_path, changes, text):
    write(tmp_path, tiny_with(changes))
    assert text in "".join(motley("check", "--site", tmp_path)[1:])

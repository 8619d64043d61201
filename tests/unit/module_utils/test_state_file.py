"""What a host has recorded, and what follows from it when something leaves the site."""

import json
import shutil
from pathlib import Path

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.host import HostError, Run
from ansible_collections.motley.hpc.plugins.module_utils.module import outcome
from ansible_collections.motley.hpc.plugins.module_utils.packages.dependencies import Package, removable
from ansible_collections.motley.hpc.plugins.module_utils.packages.own_packages import unwanted_packages
from ansible_collections.motley.hpc.plugins.module_utils.records import replace_file
from ansible_collections.motley.hpc.plugins.module_utils.state import undo
from ansible_collections.motley.hpc.plugins.module_utils.state.claims import claim
from ansible_collections.motley.hpc.plugins.module_utils.state.state_file import StateFile, no_claims
from ansible_collections.motley.hpc.plugins.modules.cleanup import is_leaving
from motley.derive.roles import left_to_site
from motley.paths import ROLES
from motley.roles.removal import Cleanup, removal_of
from sites import ROUTED, load, tiny_with

# As release 633cf55 left it on the lab's head1.
FORMAT_1 = Path(__file__).parents[2] / "support/recorded/ledger-format-1.json"


@pytest.fixture
def home(tmp_path):
    shutil.copy(FORMAT_1, tmp_path / "ledger.json")
    return tmp_path


def test_format_1_opens_whole_and_is_saved_without_loss(home):
    StateFile(read_only=False, home=home).save()
    old, new = json.loads(FORMAT_1.read_text()), StateFile(read_only=True, home=home)
    assert (new.files, sorted(new.secrets), new.services) == (old["files"], old["secrets"], old["services"])
    assert (new.is_inherited, new.is_unsaved()) == (True, False)
    assert [each["path"] for each in new.mounts.values()] == ["/apps", "/home"]


@pytest.mark.parametrize(
    ("role", "services"),
    [
        ("ganglia", ["apache2", "gmetad", "motley-gmond"]),
        ("metrics", ["ganglia-monitor", "motley-collector"]),
        ("mariadb", ["mariadb"]),
        # slurmctld and the collector only read their files.
        ("slurm", []),
        ("agent", []),
    ],
)
def test_role_of_format_1_takes_its_services_and_no_package(home, role, services):
    state_file = StateFile(read_only=True, home=home)
    assert list(claim(state_file, role, None)) == services
    assert unwanted_packages(state_file, ()) == []


def test_service_that_another_role_wants_is_not_dropped(tmp_path):
    state_file = StateFile(read_only=True, home=tmp_path)
    for role, names in {"a": ["nginx", "own"], "b": ["nginx"]}.items():
        claim(state_file, role, no_claims() | {"services": {name: {} for name in names}})
    assert list(claim(state_file, "a", no_claims())) == ["own"]


@pytest.mark.parametrize(
    "damage",
    [
        FORMAT_1.read_bytes()[:700],
        b"",
        b"\xff\0",
        b"[]",
        b"{}",
        b'{"format": 1, "files": [], "services": {}}',
        b'{"format": 1, "files": {}, "services": {"munge": {}}}',
        b'{"format": 2, "files": {}, "services": {}, "roles": {"munge": {}}}',
    ],
)
def test_damaged_ledger_is_told_and_kept_and_its_copy_mends_it(home, damage):
    file = home / "ledger.json"
    StateFile(read_only=False, home=home).save()
    file.write_bytes(damage)
    with pytest.raises(HostError, match=f"is cut off or damaged; put its copy back with `cp {file}.copy "):
        StateFile(read_only=True, home=home)
    assert file.read_bytes() == damage
    shutil.copy(f"{file}.copy", file)
    assert StateFile(read_only=True, home=home).files["/etc/hosts"] == "names"


def test_ledger_of_a_newer_release_is_refused(home):
    (home / "ledger.json").write_text('{"format": 3}')
    with pytest.raises(HostError, match="newer Motley"):
        StateFile(read_only=True, home=home)


def test_file_error_names_the_file_and_the_cause(tmp_path):
    file = tmp_path / "missing/conf"
    told = outcome(lambda *_: replace_file(file, b""), Run(False), {})
    assert told["msg"] == f"{file}: No such file or directory"


PACKAGES = {
    "old": Package(needs=[(["awk"], True), (["libold"], False)]),
    "mawk": Package(provides={"awk"}),
    "gawk": Package(provides={"awk"}),
    "libold": Package(needs=[(["libdeep"], True)]),
    "libdeep": Package(),
    "tool": Package(provides={"editor"}, needs=[(["libtool"], True)]),
    "libtool": Package(needs=[(["tool"], True)]),
}


@pytest.mark.parametrize(
    ("brought", "wanted", "going"),
    [
        ("tool libtool", "", "libtool tool"),
        ("tool libtool", "editor", ""),
        ("tool", "", ""),
        ("libold libdeep", "", ""),
        ("gawk", "", "gawk"),
        ("gawk mawk", "", ""),
        ("vanished", "", ""),
    ],
)
def test_package_goes_only_if_nothing_that_stays_needs_it(brought, wanted, going):
    assert sorted(removable(PACKAGES, brought.split(), wanted.split())) == going.split()


@pytest.mark.parametrize("role", sorted(ROLES.iterdir()), ids=lambda role: role.name)
def test_removal_names_functions_that_exist(role):
    removal = removal_of(role)
    names = (removal.in_use, removal.undo, removal.undo_last)
    assert all(callable(getattr(undo, name)) for name in names if name)


def leaving(state_file, **options):
    removals = json.loads(Cleanup(**options).arguments()["request"])["removals"]
    return [each["name"] for each in removals if is_leaving(state_file, each)]


def test_roles_go_in_reverse_but_not_those_of_the_site_or_of_another_playbook(home):
    state_file = StateFile(read_only=True, home=home)
    state_file.roles["torque"] = no_claims()
    dropped = {"repositories", "names", "ganglia", "metrics", "mounts", "torque"}
    groups = [f"motley_{role}" for role in state_file.roles.keys() - dropped]
    options = {"groups": groups, "left_to_site": {"roles": ["names"]}}
    assert leaving(state_file, **options, stage="first") == ["repositories"]
    assert leaving(state_file, **options) == ["repositories", "metrics", "ganglia", "mounts"]
    assert leaving(state_file, roles=["torque"]) == ["torque"]


@pytest.mark.parametrize(
    ("edit", "host", "roles"),
    [
        ("{}", "head1", []),
        ("{names: {managed: false}, time: {managed: false}}", "node1", ["names", "chrony"]),
        ("{networks: {ib: {managed: false}, opa: {managed: false}}}", "node1", ["fabric"]),
        ("shares: {home: {path: /home, source: 'head1:/export', clients: nodes}}", "head1", ["nfs_server"]),
        (
            "{groups: {head: {roles: [controller, database]}}, accounting: {managed: false}}",
            "head1",
            ["slurmdbd", "mariadb"],
        ),
    ],
)
def test_what_the_site_takes_over_is_left_to_it(tmp_path, edit, host, roles):
    site = load(tmp_path, tiny_with(edit, ROUTED))
    assert left_to_site(site, site.hosts[host])["roles"] == roles

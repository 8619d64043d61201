"""The logic behind the roles' variables."""

import pytest
from ansible.errors import AnsibleError

from ansible_collections.motley.hpc.plugins.filter import core, files, gpus, slurm, users
from motley.paths import ROLES
from motley.roles.variables import internal_variables


def nvidia(system):
    return core.for_os(internal_variables(ROLES / "nvidia")["nvidia_by_os"], system)


def test_narrower_layer_wins():
    table = {"all": {"a": 1, "b": 1, "c": 1}, "el": {"b": 2, "c": 2}, "el openhpc": {"c": 3}}
    assert core.for_os(table, "rocky9", "openhpc") == {"a": 1, "b": 2, "c": 3}


def test_pick_skips_unknown_keys_and_repeats():
    assert core.pick({"a": "x", "b": "x", "c": ["y"]}, ["c", "z", "a", "b"]) == [["y"], "x"]


@pytest.mark.parametrize(
    ("mount", "is_nfs"), [({}, True), ({"type": "nfs4"}, True), ({"type": "none"}, False)]
)
def test_mount_without_a_type_is_nfs(mount, is_nfs):
    assert core.has_mount_type([mount], "nfs") == is_nfs


@pytest.mark.parametrize(
    ("system", "driver", "branch", "is_open", "names"),
    [
        (
            "ubuntu24.04",
            "nvidia",
            580,
            True,
            "nvidia-dkms-580-open nvidia-utils-580 nvidia-compute-utils-580",
        ),
        ("ubuntu24.04", "nvidia", "590", True, "nvidia-dkms-open libnvidia-compute"),
        ("ubuntu24.04", "distribution", "590", False, "nvidia-headless-590-server nvidia-utils-590-server"),
        ("rocky9", "nvidia", "", False, "kmod-nvidia-latest-dkms nvidia-driver-cuda"),
        ("debian13", "none", "", False, ""),
    ],
)
def test_driver_is_named_by_system_and_branch(system, driver, branch, is_open, names):
    assert gpus.driver_packages(nvidia(system), driver, branch, is_open) == names.split()


def test_driver_that_the_system_lacks_is_an_error():
    with pytest.raises(AnsibleError, match="cannot be distribution on this OS; use nvidia"):
        gpus.driver_packages(nvidia("rocky9"), "distribution", "", False)


@pytest.mark.parametrize(
    ("branch", "nvswitch", "names"),
    [("570", "pci", "fm-570"), ("580", "nvlink5", "fm nvlsm"), ("", "pci", "fm"), ("570", "", "")],
)
def test_fabric_manager_is_named_by_branch(branch, nvswitch, names):
    assert gpus.nvswitch_packages(["fm-{branch}", "fm"], branch, nvswitch, ["nvlsm"]) == names.split()


def test_toolkit_and_headers():
    found = [gpus.toolkit_packages(nvidia("debian13"), cuda) for cuda in ("none", "distribution", "12.8")]
    assert found == [[], ["nvidia-cuda-toolkit"], ["cuda-toolkit-12-8"]]
    assert gpus.dkms_packages(nvidia("rocky9"), "h-%s") == ["h-{kernel}", "kernel-devel-matched-{kernel}"]
    assert gpus.dkms_packages(nvidia("rocky9"), "") == []


@pytest.mark.parametrize(
    ("spool", "parents"),
    [("/a/b/", ["/a"]), ("/a/b/%n", ["/a/b"]), ("/a/%n/b", []), ("/a", []), ("/var/lib/slurm/slurmd", [])],
)
def test_folder_above_the_spool_is_made_if_its_name_is_known(spool, parents):
    assert slurm.spool_parents(spool) == parents


def test_log_of_any_node_and_standing_reservations():
    assert slurm.log_glob("/log/%h-%n.log") == "/log/*-*.log"
    assert slurm.renewals({"reservations": {"a": {"renewal": "x=1"}, "b": {"renewal": ""}}}) == {"a": "x=1"}


def test_sshd_never_refuses_root_ansible_or_an_admin():
    accounts, admitted = [{"name": "ann"}, {"name": "bob"}], users.always_admitted(["bob", "root"], "deploy")
    assert users.refused_users(accounts, admitted, has_directory=False) == ["ann"]
    assert users.refused_users(accounts, admitted, has_directory=True) == ["*", "!root", "!deploy", "!bob"]


def test_keys_are_split_from_accounts():
    accounts = [{"name": "ann", "ssh_keys": ["k"]}, {"name": "bob", "ssh_keys": []}, {"name": "cy"}]
    assert users.with_keys(accounts) == accounts[:1]
    assert users.without_keys(accounts) == [{"name": "ann"}, {"name": "bob"}, {"name": "cy"}]


def test_daemons_ids_are_checked_only_where_they_get_an_account():
    assert users.with_daemons([], {}, {}) == []
    assert users.with_daemons([], {"uid": 7}, {}) == [{"name": "slurm", "uid": 7, "gid": 7}]


def test_portals_code_leaves_out_its_static_files():
    everything, code = (
        {file["path"] for file in files.package_files("motley_portal", "/p", without)}
        for without in ("", "static")
    )
    assert "/p/web/app.py" in code
    assert {path.rpartition("/")[0] for path in everything - code} == {"/p/web/static"}


def test_only_an_armoured_key_is_copied_as_text():
    sources = [{"name": "a", "key": "/k.gpg"}, {"name": "b", "key": "/k.asc"}, {"name": "c", "key": ""}]
    assert files.key_files(sources, "/keys") == [
        {"path": "/keys/motley-b.asc", "text": "/k.asc"},
        {"path": "/keys/motley-a.gpg", "source": "/k.gpg"},
    ]

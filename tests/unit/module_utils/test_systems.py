"""Every role on every system, as far as that shows without such a host."""

import base64
import configparser
import json
from collections import Counter
from xml.etree import ElementTree

import pytest
import yaml

from ansible_collections.motley.hpc.plugins.filter.core import for_os, os_name
from ansible_collections.motley.hpc.plugins.module_utils.host import Run
from ansible_collections.motley.hpc.plugins.module_utils.packages import dnf, dnf_settings
from ansible_collections.motley.hpc.plugins.module_utils.state import selinux
from ansible_collections.motley.hpc.plugins.module_utils.state.state_file import StateFile
from ansible_collections.motley.hpc.plugins.module_utils.systems import read_release, system_name
from ansible_collections.motley.hpc.plugins.modules import slurm_upgrade
from every_role import EVERY_ROLE, SHA256, SOURCE, write_its_files
from motley.engine.evaluate import Evaluator
from motley.engine.steps import Steps
from motley.model.errors import InvalidSite
from motley.model.load import load_site
from motley.model.systems import RELEASES, parse_system, uses_rpm
from motley.paths import ROLES
from motley.roles.variables import internal_variables
from sites import diagnostics, load, tiny_with

DEBIANS_WORDS = (
    "/etc/apt",
    "www-data",
    "@include",
    "/etc/mysql",
    "/etc/default/grub.d",
    "snakeoil",
    "apache2",
)


@pytest.fixture
def site_of(tmp_path):
    write_its_files(tmp_path)
    return lambda changes, base=EVERY_ROLE: load(tmp_path, tiny_with(changes, base))


def steps_of(site, host):
    return Steps(Evaluator(site)).of_host(host)


def files_in(steps):
    states = [json.loads(step.arguments["state"]) for step in steps if step.module == "state"]
    files = [file for state in states for file in state["files"] if file["content"] and not file["secret"]]
    return {file["path"]: base64.b64decode(file["content"]).decode(errors="replace") for file in files}


def packages_of(site, host):
    return {name for state in Evaluator(site).states(host) for name in state.declared.packages}


@pytest.mark.parametrize("system", ["debian13", "rocky9"])
def test_no_file_has_two_roles(site_of, system):
    site = site_of(f"os: {system}")
    for host in ("head1", "node1", "rtr1"):
        paths = Counter(file.path for state in Evaluator(site).states(host) for file in state.files)
        assert [path for path, count in paths.items() if count > 1] == []


def test_lmod_has_the_module_command_and_the_tree_first_on_enterprise_linux(site_of):
    files = files_in(steps_of(site_of("os: rocky9"), "node1"))
    assert files["/etc/profile.d/00-motley-modules.sh"].endswith("/modules\n")
    assert files["/etc/profile.d/z00_lmod.sh"] == ". /usr/share/lmod/lmod/init/profile\n"


@pytest.mark.parametrize("system", RELEASES)
def test_each_task_resolves_and_each_template_renders(site_of, system):
    mirror = "" if system == "rhel9" else "repositories: {mirror: 'http://10.1.0.1/linux'}"
    lacking = {"alerts"} if "prometheus" in RELEASES[system].lacks else set()
    base = tiny_with("alerts: none", EVERY_ROLE) if lacking else EVERY_ROLE
    site = site_of(f"os: {system}\n{mirror}\n{'alerts: {managed: false}' * len(lacking)}", base)
    steps = [step for host in ("head1", "node1", "amd1", "rtr1") for step in steps_of(site, host)]
    assert {step.role for step in steps} - {""} == {role.name for role in ROLES.iterdir()} - lacking
    for path, text in files_in(steps).items():
        if path.endswith(".repo"):
            (parser := configparser.ConfigParser()).read_string(text)
            assert all(parser[name]["baseurl"] for name in parser.sections()), path
        if uses_rpm(system) and "/lib/motley" not in path:
            assert not [word for word in DEBIANS_WORDS if word in path + text], path


@pytest.mark.parametrize("role", sorted(ROLES.iterdir()), ids=lambda role: role.name)
def test_each_system_has_each_value_that_the_role_reads(role):
    texts = [file.read_text() for file in role.glob("*/*") if file.is_file()]
    by_system = internal_variables(role).get(f"{role.name}_by_os")
    values = {system: for_os(by_system or {}, system) for system in RELEASES}
    read = {
        key for each in values.values() for key in each if any(f"_system.{key}" in text for text in texts)
    }
    for system, each in values.items():
        # The two package managers share no template.
        alike = [other for name, other in values.items() if other.get("manager") == each.get("manager")]
        assert {key for other in alike for key in other} & read <= each.keys(), system


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ("os: rocky9", {"slurm", "slurm-slurmctld", "slurm-slurmrestd"}),
        ("os: ubuntu24.04", {"slurm-smd-client", "slurm-smd-slurmctld", "slurm-smd-slurmrestd"}),
        (
            "{os: alma9, scheduler: {openhpc: true}}",
            {"slurm-ohpc", "slurm-slurmctld-ohpc", "slurm-ohpc-slurmrestd", "slurm-torque-ohpc"},
        ),
    ],
)
def test_slurms_packages_go_by_their_makers_names(site_of, changes, wanted):
    base = yaml.safe_load(EVERY_ROLE)
    if "openhpc" in changes:
        del base["scheduler"]["source"], base["scheduler"]["sha256"]
    found = packages_of(site_of(changes, yaml.safe_dump(base, sort_keys=False)), "head1")
    assert wanted <= found
    assert not found & {"slurm-client", "slurmctld", "slurm-wlm-jwt-plugin"}


def test_mixed_systems_get_their_own_sources(site_of):
    site = site_of("""
    overrides: {node1: {os: rocky9}, rtr1: {os: ubuntu24.04}}
    slurm: {MpiDefault: pmi2}
    repositories:
      mirror: http://10.1.0.1/debian
      by_os: {rocky9: {mirror: 'http://10.1.0.1/rocky'}}
      extra: {epel: {url: 'http://10.1.0.1/epel', key: vendor.asc, os: rocky9}}
    """)
    rocky, ubuntu = (steps_of(site, host) for host in ("node1", "rtr1"))
    repos = {path: text for path, text in files_in(rocky).items() if path.endswith(".repo")}
    assert "baseurl=http://10.1.0.1/rocky/9/CRB/$basearch/os/" in repos["/etc/yum.repos.d/motley.repo"]
    assert "/etc/yum.repos.d/motley-epel.repo" in repos
    assert "/etc/yum.repos.d/motley-vendor.repo" not in repos
    assert [step.arguments["packages"] for step in rocky if step.module == "dnf_sources"] == [[]]
    assert [path for path in files_in(ubuntu) if "sources.list" in path] == [
        "/etc/apt/sources.list.d/motley-vendor.list"
    ]


def test_firewalld_opens_what_nftables_would(site_of):
    policy = files_in(steps_of(site_of("{os: rocky9, ssh: {port: 2222}}"), "head1"))[
        "/etc/firewalld/policies/motley.xml"
    ]
    root = ElementTree.fromstring(policy)
    assert [port.get("port") for port in root.findall("port")] == ["22", "2222", "9443", "446"]
    inside = {
        (rule.find("source").get("address"), rule.find("port").get("port")) for rule in root.iter("rule")
    }
    assert {("10.1.0.0/16", "6817"), ("10.3.0.0/16", "2049")} <= inside


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ("overrides: {node1: {os: rocky9}}", "rocky9 packages Slurm 22.05, and the cluster runs 24.11"),
        ("{os: openeuler24.03}", "openeuler24.03 packages no Slurm"),
        ("scheduler: {source: slurm.tar.bz2}", "add `version`"),
        ("scheduler: {version: '24.11', source: slurm.tar.bz2}", "has no checksum"),
        (f"scheduler: {SOURCE.replace('24.11', '23.02')}", "makes no packages for debian13"),
        (f"scheduler: {SOURCE.replace(SHA256, 'a' * 64)}", f"its SHA-256 is {SHA256}"),
        ("scheduler: {version: '24.11', openhpc: true}", "OpenHPC has no packages for debian13"),
        ("{os: rocky9, nvidia: {cuda: distribution}}", "rocky9 does not package it"),
        ("{os: ubuntu24.04, nvidia: {driver: distribution}, hardware: {box: {gpus: {}}}}", "named by branch"),
        (
            "{os: rocky9, repositories: {extra: {x: {url: 'file:/x', suite: el9, components: a}}}}",
            "no `suite`",
        ),
        ("repositories: {extra: {x: {url: 'file:/x', os: [rocky9, debian13]}}}", "cannot serve apt and dnf"),
        ("repositories: {bundle: ../bundle}", "hosts have no way to its packages"),
        ("{os: rocky9, overrides: {node1: {pinned_kernel: 5.14.0-503.el9_5.aarch64}}}", "is for aarch64"),
        ("software: {path: /apps, applications: {x: {os: rocky9}}}", "made of Debian's packages"),
        ("software: {path: /apps, apptainer: {version: 1.3.6}}", "need Apptainer 1.4"),
        ("scheduler: {cgroup: {ConstrainKmemSpace: 'no'}}", "is gone from Slurm 24.11"),
        ("{os: debian12, scheduler: {cgroup: {SystemdTimeout: 9}}}", "came with Slurm 24.05"),
        (
            "{os: debian12, groups: {head: {roles: [controller, login, portal]}}, portal: {rest: true}}",
            "does not start without accounting",
        ),
    ],
)
def test_check_refuses(site_of, tmp_path, changes, said):
    assert said in "\n".join(map(str, diagnostics(tmp_path, tiny_with(changes))))


def test_check_warns_of_firewalld_and_of_what_a_system_lacks(site_of):
    said = "\n".join(
        map(str, site_of("{os: rhel9, scheduler: {version: 25.11, openhpc: true}}", tiny_with("{}")).warnings)
    )
    assert "keeps Slurm's ports closed" in said
    assert "the roles need EPEL" in said
    with pytest.raises(InvalidSite, match=r"openeuler24\.03 has no age"):
        site_of(
            f"{{os: openeuler24.03, scheduler: {SOURCE}, backup: {{}}, access: {{firewall: false}}}}",
            tiny_with("{}"),
        )


@pytest.mark.parametrize("system", RELEASES)
def test_new_site_passes_check(motley, tmp_path, system):
    assert motley("init", "--site", tmp_path / "new", "--os", system)[0] == 0
    assert load_site(tmp_path / "new/cluster.yml").description.os == system


@pytest.mark.parametrize(
    ("release", "facts", "typed", "name"),
    [
        ('ID="rocky"\nVERSION_ID="9.6"', ("Rocky", "9.6"), "Rocky Linux 9.6", "rocky9"),
        ('ID="almalinux"\nVERSION_ID="9.4"', ("AlmaLinux", "9.4"), "AlmaLinux 9", "alma9"),
        ('ID="rhel"\nVERSION_ID="9.10"', ("RedHat", "9.10"), "RHEL-9.10", "rhel9"),
        (
            'ID="openEuler"\nVERSION_ID="24.03"',
            ("openEuler", "24.03"),
            "openEuler 24.03 LTS SP2",
            "openeuler24.03",
        ),
        ('ID=ubuntu\nVERSION_ID="24.04"', ("Ubuntu", "24.04"), "Ubuntu 24.04.2 LTS", "ubuntu24.04"),
        ('ID=debian\nVERSION_ID="13"', ("Debian", "13.1"), "Debian 13.1", "debian13"),
    ],
)
def test_host_ansible_and_admin_agree_on_the_name(release, facts, typed, name):
    found = read_release(release)
    assert system_name(found["ID"], found["VERSION_ID"]) == name
    assert os_name(dict(zip(("distribution", "distribution_version"), facts, strict=True))) == name
    assert parse_system(typed) == name


def test_dnf_proxy_comes_and_goes_without_a_trace():
    own = "[main]\ngpgcheck=1\nproxy=http://old:1\nexclude=kernel*\n"
    changed = dnf_settings.with_proxy(own, "http://new:2")
    (parser := configparser.ConfigParser()).read_string(changed)
    assert dict(parser["main"]) == {"proxy": "http://new:2", "gpgcheck": "1", "exclude": "kernel*"}
    assert dnf_settings.with_proxy(changed, "http://new:2") == changed
    assert dnf_settings.with_proxy(changed, "") == own


def test_only_the_named_source_is_turned_on():
    text = "[crb]\nname=CRB\nenabled=0\n\n[crb-debuginfo]\nenabled=0"
    assert (
        dnf_settings.with_enabled(text, "crb") == "[crb]\nname=CRB\nenabled=1\n\n[crb-debuginfo]\nenabled=0"
    )


def test_rpm_file_is_known_by_its_name():
    assert dnf.name_of("/x/kmod-lustre-client-2.15.6-1.el9.x86_64.rpm") == "kmod-lustre-client"


@pytest.mark.parametrize(
    ("present", "declared", "wanted"),
    [
        ({"slurmd": "24.11.5", "sackd": "24.11.5", "munge": "0.5"}, ["slurmd", "munge"], ["slurmd", "sackd"]),
        ({"slurm": "25.05.1", "slurm-slurmd": "24.11.5"}, ["slurm", "slurm-slurmd"], ["slurm-slurmd"]),
        ({"slurm-ohpc": "24.11.5"}, ["slurm-ohpc"], ["slurm-ohpc"]),
        ({"slurmd": "22.05.8", "slurm-client": "22.05.8"}, ["slurm-smd-slurmd"], ["slurm-smd-slurmd"]),
    ],
)
def test_upgrade_takes_each_makers_packages(monkeypatch, present, declared, wanted):
    monkeypatch.setattr(slurm_upgrade, "installed_versions", lambda: present)
    assert slurm_upgrade.outdated("25.05", declared) == wanted


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """Programs that note their arguments. It takes each one's script, and gives what was called."""
    monkeypatch.setattr(
        "ansible_collections.motley.hpc.plugins.module_utils.host.SYSTEM_PATH", f"{tmp_path}:/bin"
    )

    def write(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f'#!/bin/sh\ncd {tmp_path}; echo {name} "$@" >>called\n{script}\n')
            (tmp_path / name).chmod(0o755)
        return lambda: (tmp_path / "called").read_text().splitlines()

    return write


def test_dnf_pins_slurm_to_the_clusters_release(stand_ins, tmp_path, monkeypatch):
    called = stand_ins(dnf="")
    monkeypatch.setattr(dnf, "SLURM_PIN", tmp_path / "pin")
    dnf.SLURM_PIN.write_text("24.11\n")
    dnf.install("slurm-pam_slurm-ohpc", "slurm-25.05.1-1", "munge")
    assert called()[0].endswith(" install slurm-pam_slurm-ohpc-24.11.* slurm-25.05.1-1 munge")


@pytest.mark.parametrize(
    ("present", "is_on"),
    [
        pytest.param([], False, id="Debian with apparmor=0"),
        pytest.param(["SETTINGS"], False, id="SELINUX=disabled"),
        pytest.param(["KERNEL/class/file"], False, id="a container"),
        pytest.param(["SETTINGS", "KERNEL/class/file"], True, id="a policy"),
    ],
)
def test_selinux_is_on_only_with_a_policy(stand_ins, tmp_path, monkeypatch, present, is_on):
    for name in ("KERNEL", "SETTINGS"):
        monkeypatch.setattr(selinux, name, tmp_path / name)
    (tmp_path / "KERNEL/class").mkdir(parents=True)
    for name in ("called", "KERNEL/enforce", *present):
        (tmp_path / name).touch()
    called = stand_ins(restorecon="")
    selinux.relabel(["/etc/hosts"])
    assert called() == ["restorecon -i -- /etc/hosts"] * is_on


def test_selinux_gets_only_the_difference(stand_ins, tmp_path, monkeypatch):
    for name in ("KERNEL", "SETTINGS", "STORE", "LOADED"):
        monkeypatch.setattr(selinux, name, tmp_path / name)
    module = "STORE/targeted/active/modules/400/motley_x"
    stand_ins(
        setsebool="echo 1 1 >KERNEL/booleans/off",
        semodule=f"[ $1 = --install ] && mkdir -p {module} || rmdir {module}",
    )

    state_file = StateFile(read_only=False, home=tmp_path / "state_file")

    def changes(*rules):
        selinux.ensure_selinux(
            run := Run(False), state_file, "x", {"booleans": ["on", "off", "unknown"], "rules": rules}
        )
        return run.changes

    assert changes("(a)") == []
    (tmp_path / "KERNEL/booleans").mkdir(parents=True)
    (tmp_path / "KERNEL/class/file").mkdir(parents=True)
    selinux.SETTINGS.touch()
    for name, text in {"enforce": "1", "booleans/on": "1 1", "booleans/off": "0 0"}.items():
        (tmp_path / "KERNEL" / name).write_text(text)
    assert changes("(a)") == ["turn on SELinux's off", "load the SELinux module motley_x"]
    assert changes("(a)") == []
    assert changes("(b)") == ["load the SELinux module motley_x"]
    assert changes() == ["remove the SELinux module motley_x"]
    assert changes() == []
    selinux.release_booleans(run := Run(False), state_file)
    assert run.changes == ["turn off SELinux's off"]

"""The real dnf, rpmbuild and firewalld, on a stand-in for Rocky: a Debian host that says it is one."""

import hashlib
import json
import shutil
import tarfile

import pytest

from in_lab import Draft, attempt, on, run
from motley.engine.evaluate import Evaluator
from motley.lab.places import STATE
from motley.model.load import load_site
from motley.paths import COLLECTION

pytestmark = pytest.mark.last
HOST = "cpu2"
SPEC = """Name: {name}
Version: {version}
Release: 1
Summary: A stand-in
License: none
{more}
%description
%files
"""
SLURM_SPEC = """Name: slurm
Version: 24.11.5
Release: 1
Summary: A stand-in
License: none
Source: %{name}-%{version}.tar.bz2
AutoReq: no
%bcond_with pmix
%description
%prep
%setup
%install
mkdir %{buildroot}/opt; echo %{with pmix} >%{buildroot}/opt/has-pmix
%files
/opt/has-pmix
"""
BECOME_ROCKY = """
SYSTEMD_OFFLINE=1 apt-get install -qq --no-install-recommends dnf rpm createrepo-c firewalld nftables netbase
apt-get install -qq --no-install-recommends dnf-plugins-core
systemctl reload dbus  # or it would not let polkit in, for which firewalld waits
rm /etc/os-release; printf 'ID=rocky\\nVERSION_ID=9.6\\n' >/etc/os-release
mkdir -p /etc/yum.repos.d /etc/dnf /etc/sysconfig; printf '[main]\\nexclude=barred\\n' >/etc/dnf/dnf.conf
printf '[crb]\\nbaseurl=file:///srv/shared/crb\\ngpgcheck=0\\nenabled=0\\n' >/etc/yum.repos.d/rocky.repo
"""


def publish(source, *packages):
    for name, version, *more in packages:
        (STATE / "shared/one.spec").write_text(SPEC.format(name=name, version=version, more="".join(more)))
        on(HOST, f"rpmbuild --quiet -bb --define '_rpmdir /srv/shared/{source}' /srv/shared/one.spec")
    on(HOST, f"createrepo_c --quiet /srv/shared/{source}")


@pytest.fixture(scope="module")
def rocky(tmp_path_factory):
    on(HOST, BECOME_ROCKY)
    publish(
        "crb", *((name, "1") for name in ("epel-release", "firewalld", "createrepo_c")), ("slurm", "25.05")
    )
    publish("vendor", ("tool", "1", "Requires: library"), ("library", "1"))
    draft = Draft(tmp_path_factory.mktemp("rocky") / "site")
    draft.data["overrides"] = {HOST: {"os": "rocky9", "packages": ["tool"]}}
    draft.data["groups"]["cpu"]["packages"] = []
    draft.data["slurm"]["MpiDefault"] = "pmi2"
    # `check` refuses EPEL's.
    draft.data.setdefault("scheduler", {}).update(install=False, version="22.05")
    draft.data["repositories"]["extra"] = {"vendor": {"url": "file:/srv/shared/vendor", "os": "rocky9"}}
    return draft


def play(draft, *roles, status=0):
    """How many tasks changed something."""
    plays = [{"hosts": HOST, "gather_facts": False, "roles": [f"motley.hpc.{role}" for role in roles]}]
    draft.write("part.yml", json.dumps(plays))
    result = run("ansible-playbook", "-i", draft.save() / "cluster.yml", draft.folder / "part.yml")
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout.count("changed: [")


def test_sources_are_turned_on_and_a_package_comes_with_what_it_needs(rocky):
    assert play(rocky, "repositories", "extras") == 3
    on(HOST, "rpm --query epel-release tool library")
    assert on(HOST, "grep -v ^# /etc/dnf/dnf.conf").split()[1:] == [
        f"proxy={rocky.site.description.repositories.proxy}",
        "exclude=barred",
    ]
    on(HOST, "rpm --erase tool")
    assert play(rocky, "repositories", "extras") == 1


def test_firewalld_opens_the_hosts_ports_and_gives_them_back(rocky):
    rocky.data["access"] = {"firewall": True}
    on(HOST, "echo 'Port 22\nPort 2200' >/etc/ssh/sshd_config.d/second.conf")
    play(rocky, "firewall", status=2)
    assert attempt(HOST, "systemctl is-active firewalld").returncode
    on(HOST, "rm /etc/ssh/sshd_config.d/second.conf")

    reach_slurmd = f"timeout 5 bash -c ': </dev/tcp/{rocky.address(HOST)}/6818'"
    assert play(rocky, "firewall") == 1
    on("head1", reach_slurmd)
    rocky.data["access"] = {"firewall": False}
    assert play(rocky, "firewall") == 1
    assert attempt("head1", reach_slurmd).returncode
    on(HOST, "systemctl disable --now firewalld")


def test_slurm_is_compiled_once_and_wins_over_a_newer_one(rocky, tmp_path):
    (source := tmp_path / "any-name").mkdir()
    (source / "slurm.spec").write_text(SLURM_SPEC)
    (source / "META").write_text("  Version:\t24.11.5\n")
    with tarfile.open(archive := rocky.folder / "slurm.tar.gz", "w:gz") as packed:
        packed.add(source, source.name)
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    rocky.data["scheduler"] = {"version": "25.05", "source": archive.name, "sha256": checksum}
    rocky.data["overrides"][HOST]["packages"] = ["slurm"]
    rocky.write(
        f"host_vars/{HOST}.yml", json.dumps({"slurm_build_packages": [], "slurm_build_cache": str(tmp_path)})
    )
    play(rocky, "slurm_build", status=2)

    rocky.data["scheduler"]["version"] = "24.11"
    assert play(rocky, "slurm_build", "extras") == 3
    assert on(HOST, "rpm --query --queryformat '%{VERSION} ' slurm; cat /opt/has-pmix") == "24.11.5 1"
    on(HOST, "rm -r /var/cache/motley-slurm; chmod -x /usr/bin/rpmbuild")
    assert play(rocky, "slurm_build") == 1
    on(HOST, "chmod +x /usr/bin/rpmbuild")


def test_upgrade_takes_the_newest_of_the_release(rocky):
    on(HOST, "rm -f /etc/yum.repos.d/motley-slurm-build.repo; dnf --quiet clean expire-cache")
    publish("vendor", *(("slurm", version) for version in ("25.05.9", "25.05.10", "25.11.0")))
    host = Evaluator(load_site(rocky.site.file)).connect(HOST)
    arguments = {
        "version": "25.05",
        "install": True,
        "prefix": "/usr",
        "conf_dir": "/etc/slurm",
        "state_dir": "",
    }
    arguments |= {"packages": ["slurm"], "sha256": "", "needs_database": False, "only_fetches": False}
    host.run_module("slurm_upgrade", arguments)
    assert on(HOST, "rpm --query --queryformat '%{VERSION}' slurm") == "25.05.10"


def driver_packages(version):
    needs = f"Epoch: 3\nRequires: nvidia-kmod-common = 3:{version}\n"
    return (
        ("nvidia-kmod-common", version, "Epoch: 3"),
        ("nvidia-driver-cuda", version, needs),
        ("kmod-nvidia-open-dkms", version, f"{needs}Requires: dkms"),
        ("nvidia-fabricmanager" if version >= "580" else "nvidia-fabric-manager", version),
    )


@pytest.mark.long
def test_driver_keeps_its_branch_through_upgrades(rocky):
    def versions(*names):
        return on(HOST, f"rpm --query --queryformat '%{{VERSION}} ' {' '.join(names)}").split()

    def install(branch):
        arguments = {
            "driver": ["kmod-nvidia-open-dkms", "nvidia-driver-cuda"],
            "branch": branch,
            "has_gpus": False,
        }
        arguments |= {"fabric_manager": ["nvidia-fabric-manager", "nvidia-fabricmanager"], "nvswitch": "pci"}
        # As `roll` does, which needs no working driver at once.
        arguments |= {"headers": "headers-of-any-kernel", "is_rolling": True, "node": HOST}
        task = {"motley.hpc.nvidia": arguments}
        rocky.write("part.yml", json.dumps([{"hosts": HOST, "gather_facts": False, "tasks": [task]}]))
        return run("ansible-playbook", "-i", rocky.save() / "cluster.yml", rocky.folder / "part.yml").stdout

    play(rocky, "repositories")
    on(HOST, "echo 'tool-0:1-1.*' >/etc/dnf/plugins/versionlock.list")
    publish("vendor", *(each for version in ("570.1", "580.1", "590.1") for each in driver_packages(version)))
    publish("vendor", ("dkms", "3"), ("headers-of-any-kernel", "1"), ("nvidia-container-toolkit", "1.1.1"))
    on(HOST, "dnf --quiet clean expire-cache; dnf --assumeyes --quiet install nvidia-container-toolkit")
    assert "changed=1" in install("580")
    assert "changed=0" in install("580")
    publish("vendor", *driver_packages("580.2"), ("nvidia-container-toolkit", "1.2.0"))
    on(HOST, "dnf --assumeyes --quiet --refresh --best upgrade '*nvidia*'")
    assert versions("nvidia-kmod-common", "nvidia-fabricmanager", "nvidia-container-toolkit") == [
        "580.2",
        "580.2",
        "1.2.0",
    ]
    assert "no source offers" in install("575")
    assert "changed=1" in install("570")
    on(HOST, "dnf --assumeyes --quiet --refresh --best upgrade '*nvidia*'")
    assert versions("nvidia-kmod-common", "nvidia-fabric-manager") == ["570.1", "570.1"]
    assert attempt(HOST, "rpm --query nvidia-fabricmanager").returncode
    assert "changed=1" in install("")
    assert on(HOST, "cat /etc/dnf/plugins/versionlock.list") == "tool-0:1-1.*"


INSTALL_DKMS = """
import platform
platform.release = lambda: "5.14.0-1.x86_64+64k"
from module_utils import host
from module_utils.kernel import headers
from module_utils.packages import dnf
for _ in range(2):
    headers.ensure_headers(run := host.Run(False), "kernel-devel-%s", dnf.installed_versions())
    print(len(run.changes))
dnf.install("dkms")
"""


@pytest.mark.long
def test_dkms_brings_no_newer_kernel_to_a_host_with_64k_pages(rocky):
    play(rocky, "repositories")
    kernels, side_by_side = ("kernel", "kernel-64k"), "Provides: installonlypkg(kernel)"
    for name, version in ((name, version) for name in kernels for version in ("5.14.0", "5.14.1")):
        needs = f"Requires: {name}-core = {version}, {name}-devel = {version}"
        parts = (
            (f"{name}-core", version, side_by_side),
            (f"{name}-devel", version, side_by_side),
            (f"{name}-devel-matched", version, needs),
        )
        publish("vendor", *parts)
    publish(
        "vendor", ("dkms", "4", *(f"Requires: ({name}-devel-matched if {name}-core)\n" for name in kernels))
    )
    on(HOST, "rpm --erase --nodeps dkms; dnf -qy --refresh install kernel-core-5.14.0 kernel-64k-core-5.14.0")
    shutil.copytree(COLLECTION / "plugins/module_utils", STATE / "shared/module_utils", dirs_exist_ok=True)
    assert on(HOST, f"cd /srv/shared && python3 -Bc '{INSTALL_DKMS}'").split() == ["1", "0"]
    assert set(on(HOST, "rpm --query --all --queryformat '%{VERSION} ' 'kernel*'").split()) == {"5.14.0"}
    # Left to itself, dnf does bring one.
    on(HOST, "rpm --erase --nodeps dkms kernel-devel-matched && dnf -qy install dkms")
    on(HOST, "rpm --query kernel-core-5.14.1")

"""Compiling the client from stand-in archives, with the real make, dpkg-dev and apt."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from ansible_collections.motley.hpc.plugins.filter.core import for_os
from ansible_collections.motley.hpc.plugins.module_utils.host import HostError, Run, execute
from ansible_collections.motley.hpc.plugins.module_utils.lustre import build as lustre_build
from ansible_collections.motley.hpc.plugins.module_utils.packages import dnf
from lnet_standin import VERSIONS
from lustre_source import pack
from motley.paths import ROLES
from packages import publish

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("apt-get", "dpkg-checkbuilddeps", "make"))), reason="needs apt and dpkg-dev"
)
KERNEL = "6.1.0-9-amd64"
BY_OS = yaml.safe_load((ROLES / "lustre_client/vars/main.yml").read_text())["lustre_client_by_os"]


@pytest.fixture(scope="module")
def apt_settings(tmp_path_factory):
    """Of a bare host whose mirror has no dpatch, and a newer kernel."""
    home = tmp_path_factory.mktemp("apt")
    for name in ("build-essential", "make", "tar", "mpi-default-dev", "swig", "linux-image-newest"):
        publish(home / "mirror", name, "4.4")
    publish(home / "mirror", "linux-headers-amd64", "1", fields="Depends: linux-image-newest\n")
    for folder in ("etc/apt/apt.conf.d", "var/lib/apt/lists/partial", "var/cache/apt"):
        (home / folder).mkdir(parents=True)
    (home / "status").touch()
    (home / "etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{home}/mirror ./\n")
    (home / "apt.conf").write_text(f'Dir "{home}";\nDir::State::status "{home}/status";\n')
    execute("apt-get", "update", APT_CONFIG=str(home / "apt.conf"))
    return str(home / "apt.conf")


@pytest.fixture
def installed(tmp_path, apt_settings, monkeypatch):
    names = set()

    def simulate(*words):
        said = execute("apt-get", "--simulate", *words, APT_CONFIG=apt_settings)
        names.update(re.findall(r"(?m)^Inst (\S+)", said))

    (tmp_path / f"modules/{KERNEL}/build").mkdir(parents=True)
    monkeypatch.setattr(lustre_build, "MODULES", tmp_path / "modules")
    monkeypatch.setattr(lustre_build, "run_apt", simulate)
    monkeypatch.setenv("STANDIN_BUILDS", os.devnull)
    monkeypatch.setenv("STANDIN_CONFIGURED", str(tmp_path / "configured"))
    return names


def build(folder, version, system="debian12", configure=(), **layout):
    params = {
        "archive": pack(folder / "archive", version, **layout),
        "version": version,
        "kernel": KERNEL,
        "names": for_os(BY_OS, system)["names"],
        "build_packages": [],
        "configure": list(configure),
        "uses_rdma": True,
        "ofed_dir": "",
    }
    return [os.path.basename(file) for file in lustre_build.build(Run(False), params)]


@pytest.mark.parametrize("is_dist", [False, True], ids=["git", "dist"])
@pytest.mark.parametrize("version", VERSIONS)
def test_each_release_compiles_and_brings_no_kernel_and_no_mpi(tmp_path, installed, version, is_dist):
    assert build(tmp_path, version, is_dist=is_dist) == [
        f"lustre-client-utils_{version}-1_all.deb",
        f"lustre-client-modules-{KERNEL}_{version}-1_all.deb",
    ]
    assert installed == {"build-essential", "make", "tar"}


def test_needs_may_be_written_on_several_lines(tmp_path, installed):
    def fold(tree):
        file = tree / "debian/control.main"
        file.write_text(file.read_text().replace(", ", ",\n ").replace(" | ", " |\n\t"))

    assert build(tmp_path, "2.17.0", edit=fold)
    assert installed == {"build-essential", "make", "tar"}


def test_sites_paths_reach_the_configure_that_debians_rules_run(tmp_path, installed):
    build(tmp_path, "2.15.8", configure=["--with-gds=/opt/gds", "--disable-tests"])
    last = (tmp_path / "configured").read_text().splitlines()[-1].split()
    # Without its tests, 2.15 would fail to pack them.
    assert "--disable-tests" not in last
    assert {"--with-o2ib=yes", "--with-gds=/opt/gds", "--with-systemdsystemunitdir=/lib/systemd/system"} < {
        *last
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_enterprise_linux_needs_no_debian_folder(tmp_path, installed, monkeypatch, version):
    monkeypatch.setattr(lustre_build, "uses_rpm", lambda: True)
    monkeypatch.setattr(lustre_build, "manager", lambda: dnf)
    assert build(tmp_path, version, "rocky9", edit=lambda tree: shutil.rmtree(tree / "debian")) == [
        f"{name}-{version}-1.el9.x86_64.rpm" for name in ("lustre-client", "kmod-lustre-client")
    ]


def with_patches(tree):
    (tree / "debian/patches").mkdir()
    (tree / "debian/patches/00list").write_text("# ours\nfix-quota\n")


def failing_quietly(tree):
    subprocess.run(
        ["sed", "-i", "s/touch $@/echo no room left >\\&2; false/", tree / "debian/rules"], check=True
    )


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda tree: shutil.rmtree(tree / "debian"), "has no debian/control.main"),
        (with_patches, "debian/patches/00list"),
        (failing_quietly, "(?s)made no package lustre-client-utils.*no room left"),
    ],
)
def test_archive_that_cannot_be_compiled_says_why(tmp_path, installed, edit, expected):
    with pytest.raises(HostError, match=expected):
        build(tmp_path, "2.15.8", edit=edit)

"""The real apt, against a stand-in mirror on loopback whose packages are empty."""

import functools
import json
import shutil
import socket
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.apt import write_index
from motley.bundling.debs import PRESENT
from motley.bundling.manifest import taken
from motley.bundling.wants import wants_of
from motley.engine.evaluate import Evaluator
from motley.files import digest_of
from motley.model.mistakes import Failure
from packages import publish
from sites import load, tiny_with, write

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
SITE = tiny_with("""
names: {managed: false}
time: {managed: false}
hardware: {arm: {arch: aarch64, cpu: {cores: 4}, memory: 8G}}
groups: {arm: {hosts: kp1, roles: [compute], hardware: arm, packages: tool}}
""")
NAMES = (
    "munge",
    "logrotate",
    "age",
    "slurm-client",
    "slurmctld",
    "slurmd",
    "unwanted",
    "library",
    *PRESENT[2:],
)
COMPONENTS = ("main", "contrib", "non-free", "non-free-firmware")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    root = tmp_path_factory.mktemp("mirror")
    for name in NAMES:
        publish(root / "debian", name, "1")
    publish(root / "debian", "tool", "1", fields="Depends: library\n")
    write_index(root / "debian")
    suite, lines = root / "debian/dists/trixie", []
    for name in (f"{part}/binary-{arch}/Packages" for part in COMPONENTS for arch in ("amd64", "arm64")):
        (file := suite / name).parent.mkdir(parents=True)
        text = (root / "debian/Packages").read_text() if name.startswith("main") else ""
        file.write_text(text.replace("Package: apt\n", "Package: apt\nEssential: yes\nPriority: required\n"))
        lines.append(f" {digest_of(file)} {file.stat().st_size} {name}\n")
    head = f"Codename: trixie\nArchitectures: amd64 arm64\nComponents: {' '.join(COMPONENTS)}\nSHA256:\n"
    (suite / "Release").write_text(head + "".join(lines))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=root)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def site(tmp_path, mirror, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    sources = (
        f"repositories: {{mirror: 'http://{mirror}/debian', proxy: 'http://127.0.0.1:{port}', bundle: ../b}}"
    )
    return lambda changes="{}": write(tmp_path / "site", tiny_with(changes, tiny_with(sources, SITE))).parent


def names_in(bundle):
    return {file.name.partition("_")[0] for file in bundle.rglob("*.deb")}


def test_bundle_follows_the_site_and_its_checksums_tell_damage(motley, site, tmp_path):
    status, out, err = motley("bundle", "--site", site(), "--json")
    assert (status, json.loads(out)["ok"]) == (0, True), err
    bundle = tmp_path / "b"
    assert names_in(bundle) == {*NAMES, "tool"} - {"unwanted"}
    assert len(list(bundle.rglob("main/binary-*/Packages"))) == 2
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=bundle, check=True)

    folder = site("groups: {arm: {packages: []}}")
    assert motley("bundle", "--site", folder)[0] == 0
    assert not names_in(bundle) & {"tool", "library"}
    assert "all whole" in motley("bundle", "--site", folder, "--check")[1]
    (damaged := next(bundle.rglob("munge_*"))).write_text("x")
    next(bundle.rglob("slurmd_*")).unlink()
    status, _, err = motley("bundle", "--site", folder, "--check")
    assert (status, "munge_1.deb is damaged" in err, "slurmd_1.deb is missing" in err) == (1, True, True)
    with pytest.raises(Failure, match="is damaged"):
        taken(bundle, str(damaged.relative_to(bundle)))
    assert motley("bundle", "--site", folder)[0] == 0
    assert motley("bundle", "--site", folder, "--check")[0] == 0


def test_server_gives_the_bundles_packages_and_nothing_else(motley, site, tmp_path, mirror, monkeypatch):
    folder = site()
    assert motley("bundle", "--site", folder)[0] == 0
    monkeypatch.delenv("no_proxy")
    proxy = load(folder, (folder / "cluster.yml").read_text()).description.repositories.proxy
    fetch = build_opener(ProxyHandler({"http": proxy})).open
    words = [Path(sys.executable).with_name("motley"), "bundle", "--site", folder, "--serve"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "Serving" in server.stderr.readline()
            assert fetch(f"http://{mirror}/debian/./munge_1.deb").read().startswith(b"!<arch>")
            for path in ("debian/unwanted_1.deb", "../../bundle.json", "%2e%2e/%2e%2e/SHA256SUMS"):
                with pytest.raises(HTTPError, match="Not in the bundle"):
                    fetch(f"http://{mirror}/{path}")
        finally:
            server.terminate()


def test_unknown_package_is_named_and_leaves_no_bundle_that_passes(motley, site):
    status, _, err = motley("bundle", "--site", folder := site("packages: [absent]"))
    assert (status, "Unable to locate package absent" in err) == (1, True)
    assert "not a whole bundle" in motley("bundle", "--site", folder, "--check")[2]


def test_folder_of_other_files_is_left_alone(motley, site):
    status, _, err = motley("bundle", "--site", folder := site(), "--out", folder)
    assert (status, "holds other files" in err) == (2, True)


def test_campus_is_told_what_a_bundle_cannot_know(campus):
    wants = wants_of(campus, Evaluator(campus))
    assert {arch for _, arch in wants.packages} == {"x86_64", "aarch64"}
    assert any("pinned_kernel" in each for each in wants.left_out)

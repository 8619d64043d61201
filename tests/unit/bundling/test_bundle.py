"""The real apt, against a stand-in mirror on loopback whose packages are empty."""

import functools
import gzip
import hashlib
import json
import shutil
import socket
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.packages.apt import write_index
from lustre_source import pack
from motley.bundling.debs import PRESENT
from motley.bundling.manifest import taken
from motley.bundling.wants import wants_of
from motley.engine.evaluate import Evaluator
from motley.files import digest_of
from motley.model.errors import Failure
from packages import publish
from sites import diagnostics, load, tiny_with, write
from vendor import as_host, bundle_served, over_https

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
SITE = tiny_with("""
names: {managed: false}
time: {managed: false}
login: {tools: [pkg-config, seff]}
hardware: {arm: {arch: aarch64, cpu: {cores: 4}, memory: 8G}}
groups: {arm: {hosts: kp1, roles: [compute], hardware: arm, packages: tool}}
""")
NAMES = (
    "munge",
    "logrotate",
    "age",
    "openssh-client",
    "pkgconf",
    "slurm-client",
    "slurmctld",
    "slurmd",
    "unwanted",
    "library",
    *PRESENT[2:],
)
FOR_LUSTRE = ("build-essential", "kmod", "make", "tar", "linux-headers-amd64")
COMPONENTS = ("main", "contrib", "non-free", "non-free-firmware")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    root = tmp_path_factory.mktemp("mirror")
    for name in NAMES:
        publish(root / "debian", name, "1")
    for name in FOR_LUSTRE:
        publish(root / "debian", name, "4")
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
    with bundle_served(folder):
        assert fetch(f"http://{mirror}/debian/./munge_1.deb").read().startswith(b"!<arch>")
        for path in ("debian/unwanted_1.deb", "../../bundle.json", "%2e%2e/%2e%2e/SHA256SUMS"):
            with pytest.raises(HTTPError, match="Not in the bundle"):
                fetch(f"http://{mirror}/{path}")


@pytest.fixture
def vendor(tmp_path, monkeypatch):
    """Unsigned: a flat folder, and a suite whose Release has only weak checksums."""
    publish(root := tmp_path / "vendor", "driver", "1", fields="Depends: unwanted\n")
    (file := root / "dists/stable/main/binary-amd64/Packages.gz").parent.mkdir(parents=True)
    sums = ""
    for suffix, data in (("", plain := (root / "Packages").read_bytes()), (".gz", gzip.compress(plain))):
        sums += f" {hashlib.md5(data).hexdigest()} {len(data)} main/binary-amd64/Packages{suffix}\n"
    file.write_bytes(data)
    head = "Origin: Vendor\nSuite: stable\nArchitectures: amd64\nComponents: main\nMD5Sum:\n"
    (root / "dists/stable/Release").write_text(head + sums)
    monkeypatch.setenv("SSL_CERT_FILE", str(root / "certificate.pem"))
    with over_https(root) as url:
        yield url


def with_vendor(url, more=""):
    source = f"{{url: '{url}', unsigned: true, arch: x86_64, {more}}}"
    return f"{{groups: {{nodes: {{packages: driver}}}}, repositories: {{extra: {{vendor: {source}}}}}}}"


def fetch_as_node(motley, folder, root, *options):
    """The real apt, on the node's rendered sources."""
    assert motley("render", "--site", folder, "--hosts", "node1", "--out", root)[0] == 0
    (root := root / "node1").joinpath("etc/apt/sources.list").unlink(missing_ok=True)
    for name in ("var/lib/apt/lists/partial", "var/cache/apt", "etc/apt/preferences.d", "etc/apt/apt.conf.d"):
        (root / name).mkdir(parents=True, exist_ok=True)
    file = root / "etc/apt/sources.list.d/motley-vendor.list"
    file.write_text(file.read_text().replace("=/etc/", f"={root}/etc/"))
    settings = f'Dir "{root}";\nDir::State::status "/dev/null";\nAPT::Sandbox::User "root";\n'
    (root / "apt.conf").write_text(settings + 'APT::Architecture "amd64";\nAcquire::Retries "0";\n')
    script = 'apt-get "$@" --error-on=any update && apt-get "$@" download driver && ls driver_*.deb'
    return as_host("sh", "-c", script, "sh", *options, folder=root, APT_CONFIG=str(root / "apt.conf"))


@pytest.mark.parametrize("more", ["", "suite: stable, components: main"], ids=["flat", "suite"])
def test_unsigned_source_is_taken_only_from_a_server_that_https_vouches_for(motley, vendor, tmp_path, more):
    folder = write(tmp_path / "site", tiny_with(with_vendor(vendor, more))).parent
    trust = f"-oAcquire::https::CaInfo={tmp_path}/vendor/certificate.pem"
    assert (taken := fetch_as_node(motley, folder, tmp_path / "a", trust)).returncode == 0, taken.stdout
    assert (refused := fetch_as_node(motley, folder, tmp_path / "b")).returncode
    assert "certificate" in refused.stdout.lower()


@pytest.mark.skipif(not shutil.which("gpg"), reason="needs gpg")
@pytest.mark.parametrize("more", ["", "suite: stable, components: main"], ids=["flat", "suite"])
def test_bundle_signs_an_unsigned_source_as_hosts_fetch_it_by_http(motley, site, vendor, tmp_path, more):
    folder = site(with_vendor(vendor, more))
    assert "has no signed copy of it yet" in "".join(motley("check", "--site", folder)[1:])
    status, _, err = motley("bundle", "--site", folder)
    assert status == 0, err
    bundle = tmp_path / "b"
    assert {"driver", "unwanted"} <= names_in(bundle)
    assert not [file for file in bundle.rglob("*") if file.is_file() and b"PRIVATE" in file.read_bytes()]
    with bundle_served(folder):
        assert (taken := fetch_as_node(motley, folder, tmp_path / "c")).returncode == 0, taken.stdout
        (release,) = (bundle / "packages" / vendor.removeprefix("https://")).rglob("InRelease")
        assert ("Origin: Vendor" in release.read_text()) == bool(more)
        release.write_text(release.read_text().replace("Date:", "Label: changed\nDate:"))
        assert (refused := fetch_as_node(motley, folder, tmp_path / "d")).returncode
        assert "not signed" in refused.stdout


def test_bundle_follows_no_unsigned_source_to_plain_http(motley, site, vendor):
    status, _, err = motley("bundle", "--site", site(with_vendor(f"{vendor}/moved")))
    assert (status, "it is unsigned, and leads on to http://" in err) == (1, True), err


def test_bundle_has_what_the_packages_of_a_local_folder_need(motley, site, vendor, tmp_path):
    status, _, err = motley("bundle", "--site", site(with_vendor(f"file:{tmp_path}/vendor")))
    assert status == 0, err
    assert names_in(tmp_path / "b") & {"driver", "unwanted"} == {"unwanted"}


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("{url: 'https://vendor.example.org/a'}", "say `unsigned: true`"),
        ("{url: 'https://vendor.example.org/a', unsigned: false}", "could not be trusted"),
        ("{url: 'http://vendor.example.org/a', unsigned: true}", "anyone on the way"),
        ("{url: 'https://vendor.example.org/a', unsigned: true, key: key.asc}", "keep one"),
    ],
)
def test_source_goes_unchecked_only_if_it_is_named_so_and_has_a_safe_way(tmp_path, source, told):
    (tmp_path / "key.asc").write_text("-----BEGIN PGP PUBLIC KEY BLOCK-----\n")
    (diagnostic,) = diagnostics(tmp_path, tiny_with(f"repositories: {{extra: {{vendor: {source}}}}}"))
    assert told in str(diagnostic)


def test_bundle_has_what_lustres_build_needs_and_no_other_kernel(motley, site, tmp_path):
    folder = site()
    checksum = digest_of(pack(folder / "lustre.tar.gz", "2.15.8"))
    site(f"""
    kernel: 6.1
    networks: {{lan: {{subnet: 10.1.0.0/16}}}}
    groups:
      head: {{interfaces: {{lan: {{base: 10.1.0.0}}}}}}
      arm: {{interfaces: {{lan: {{base: 10.1.2.0}}}}}}
      nodes: {{interfaces: {{lan: {{base: 10.1.1.0, device: eth0, lnet: tcp}}}}}}
    lustre: {{version: 2.15.8, source: lustre.tar.gz, sha256: {checksum}}}
    shares: {{work: {{path: /work, type: lustre, source: "10.1.0.9@tcp:/work", clients: nodes}}}}
    """)
    (folder / "group_vars").mkdir()
    (folder / "group_vars/all.yml").write_text("lustre_client_build_packages: []")
    status, _, err = motley("bundle", "--site", folder)
    assert status == 0, err
    assert names_in(tmp_path / "b") & {*FOR_LUSTRE} == {*FOR_LUSTRE} - {"linux-headers-amd64"}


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

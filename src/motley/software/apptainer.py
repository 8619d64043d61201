"""conda-forge's Apptainer: for the hosts, and for pulling images on the admin's machine."""

import platform
import tarfile
from pathlib import Path

from motley.bundling.manifest import taken
from motley.model.errors import Failure
from motley.model.keys.software import Wanted
from motley.model.units import DEBIAN_ARCHES, Arch
from motley.software.fetching import cached, conda, digest, execute
from motley.software.locks import shipped_locks

# Container networks need root, and the rest serves only programs that Apptainer never runs.
UNUSED = ("cni", "cni-plugins", "icu", "libarchive", "libxml2", "libxml2-16", "jq", "oniguruma")
# conda-forge's libfuse3 3.18 never answers statx, so `stat` and Java would hang for good from Linux 6.6 on.
FUSE = "libfuse=3.10"
SEARCH = "$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def wanted_for(version: str, arch: str) -> Wanted:
    return Wanted.model_validate(
        {"source": "conda", "arch": arch, "requirements": [f"apptainer=={version}", FUSE]}
    )


def _lay_out(version: str, arch: str, folder: Path, prefix: str) -> None:
    wanted = wanted_for(version, arch)
    conda(shipped_locks().get(wanted, wanted.requirements), arch, folder, prefix, UNUSED)
    # Its own helpers first. The file is a hard link into the package cache, so it is replaced.
    settings = (file := folder / "etc/apptainer/apptainer.conf").read_text()
    file.unlink()
    file.write_text(f"{settings}\nbinary path = {prefix}/bin:{SEARCH}\n")


def packed(version: str, arch: str, prefix: str, bundle: str = "") -> Path:
    def pack(file: Path) -> None:
        _lay_out(version, arch, folder := file.with_name("tree"), prefix)
        with tarfile.open(file, "w:gz", compresslevel=1) as archive:
            for part in folder.iterdir():
                if part.name not in ("include", "share", "man"):
                    archive.add(part, part.name, filter=_for_everyone)

    name = f"apptainer-{version}-{arch}-{digest(prefix, UNUSED, FUSE, SEARCH)}.tar.gz"
    return taken(Path(bundle), f"software/{name}") if bundle else cached(name, pack)


def _for_everyone(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return None if member.name.endswith(".a") else member


def pull(reference: str, arch: Arch, version: str, out: Path) -> None:
    """With the admin's own registry logins."""
    if platform.system() != "Linux":
        raise Failure("pulling from a registry needs Linux; pull it elsewhere, and give it as `sif`")
    name = f"apptainer-{version}-{digest(UNUSED, FUSE, SEARCH)}"

    def install(folder: Path) -> None:
        _lay_out(version, platform.machine(), folder, str(folder.parents[1] / name))

    # Builds run side by side, and one pull would read the cache's index while another writes it.
    options = ("--disable-cache", "--arch", DEBIAN_ARCHES[arch])
    execute(cached(name, install) / "bin/apptainer", "--quiet", "pull", *options, out, reference)

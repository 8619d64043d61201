"""The sandbox in which Ansible runs a rehearsal.

It has no network, none of this machine's processes or sockets, and only a few of its folders, read-only.
The one way out is a Unix socket for each host of the lab, which leads to that host's sshd.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ansible import constants

from motley.model.errors import Failure
from motley.model.includes import SiteDocument
from motley.model.site import Site
from motley.paths import COLLECTION, COLLECTIONS
from motley.waiting import wait_until

# A file in the miniature's folder, so that a copy of that is fenced too.
MARK = ".rehearsal"
INSIDE_VARIABLE = "MOTLEY_IS_FENCED"
SOCKETS = "/run/motley-lab"
ANSIBLE_CONFIG: str | None = constants.config.get_config_value("CONFIG_FILE")
SYSTEM_FOLDERS = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64")
BUBBLEWRAP = (
    *("bwrap", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"),
    *("--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"),
    # Root must still read a site that belongs to the admin.
    *("--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE"),
    *("--dir", "/tmp", "--dir", "/var/tmp", "--unsetenv", "TMPDIR", "--setenv", INSIDE_VARIABLE, "1"),
)


def is_rehearsal(folder: Path) -> bool:
    return (folder / MARK).exists()


@contextmanager
def fence(site: Site, shown: Iterable[Path]) -> Iterator[list[str]]:
    """The words to put before a command, which may read `shown` too."""
    if not shutil.which("bwrap"):
        raise Failure("a rehearsal needs bubblewrap; run `lab.up` again, which installs it")
    config = site.path(site.description.ssh.config or "")
    if not config.is_file():
        raise Failure(f"{site.name} is a rehearsal, and its lab is not up; run `lab.up`")
    settings = config.read_text()
    (secrets := site.path(site.description.secrets.folder)).mkdir(mode=0o700, parents=True, exist_ok=True)
    keys = map(Path, _values(settings, "IdentityFile|UserKnownHostsFile"))
    readable = [*_programs(), *_site_files(site), *keys, *shown]
    with tempfile.TemporaryDirectory(prefix="motley-") as scratch, _relays(settings, Path(scratch)):
        own_config = Path(scratch, "ssh_config")
        own_config.write_text(f"ProxyCommand socat - UNIX-CONNECT:{SOCKETS}/%h\n{settings}")
        yield [
            *BUBBLEWRAP,
            *("--dir", str(Path.home())),
            *(("--setenv", "ANSIBLE_CONFIG", ANSIBLE_CONFIG) if ANSIBLE_CONFIG else ()),
            *_read_only(readable),
            *("--ro-bind", scratch, SOCKETS, "--ro-bind", str(own_config), str(config)),
            *("--bind", str(secrets), str(secrets), "--chdir", "/", "--"),
        ]


def _values(ssh_config: str, keys: str) -> list[str]:
    return re.findall(rf"(?m)^ *(?:{keys}) (.+)$", ssh_config)


@contextmanager
def _relays(ssh_config: str, folder: Path) -> Iterator[None]:
    """To the hosts of the lab's ssh_config, and through its bridge only, whatever the site says."""
    bridges, (port, *_) = _values(ssh_config, "BindInterface"), (*_values(ssh_config, "Port"), "22")
    if not bridges:
        raise Failure("a rehearsal reaches its hosts only through the lab's ssh_config; run `lab.up` again")
    with ExitStack() as stack:
        addresses = set(_values(ssh_config, "HostName"))
        for address in addresses:
            inside = f"UNIX-LISTEN:{folder}/{address},fork"
            outside = f"TCP4:{address}:{port},so-bindtodevice={bridges[0]},nodelay"
            # It must not outlive a run that is killed.
            command = ["setpriv", "--pdeathsig=TERM", "socat", inside, outside]
            relay = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.enter_context(relay)
            stack.callback(relay.terminate)
        wait_until(lambda: all((folder / each).exists() for each in addresses), "the way to the lab's hosts")
        yield


def _programs() -> Iterator[Path]:
    """The system's, Python, Motley, what that has fetched, and the admin's roles and collections."""
    yield from map(Path, (*SYSTEM_FOLDERS, sys.prefix, sys.base_prefix))
    yield from (COLLECTIONS, Path(constants.__file__).parents[1])
    yield from (each.resolve() for each in COLLECTION.iterdir())
    yield from map(Path, constants.config.get_config_value("DEFAULT_ROLES_PATH"))
    yield from map(Path, constants.config.get_config_value("COLLECTIONS_PATHS"))
    yield from [Path(ANSIBLE_CONFIG)] if ANSIBLE_CONFIG else ()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    yield from cache.glob("motley/software/apptainer-*.tar.gz")


def _site_files(site: Site) -> Iterator[Path]:
    """Its folder, what that links to, and each file that its description names."""
    yield site.folder
    for entry in site.folder.iterdir():
        yield (target := entry.resolve())
        yield from (each.resolve() for each in target.rglob("*") if each.is_symlink())
    named = map(site.path, _texts(SiteDocument(site.file).data))
    yield from (file for file in named if os.path.isfile(file))


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _texts(each)


def _read_only(paths: Iterable[Path]) -> Iterator[str]:
    bound: list[Path] = []
    spellings = {each for path in paths for each in (Path(os.path.abspath(path)), path.resolve())}
    for path in sorted(spellings):
        if (path.is_dir() or path.is_file()) and not any(map(path.is_relative_to, bound)):
            bound.append(path)
            yield from ("--ro-bind", str(path), str(path))
    # A socket works on a read-only mount too, and may be an open SSH connection to a real host.
    for line in Path("/proc/net/unix").read_text(errors="replace").splitlines():
        # ssh renames its socket after it has bound it, so the whole folder is searched.
        folder = Path(line.split(maxsplit=7)[-1]).parent
        if folder.is_absolute() and any(map(folder.is_relative_to, bound)):
            for each in filter(Path.is_socket, folder.glob("*")):
                yield from ("--ro-bind", os.devnull, str(each))

"""The caching package proxy, which is the lab's only way out."""

import os
import sys
from ipaddress import IPv4Address
from pathlib import Path

from motley.lab.daemon import Daemon, is_listening
from motley.lab.places import CACHE, STATE

PORT = 3142
# For mmdebstrap: a bundle outlives the dates in its lists.
OLD_LISTS = '--aptopt=Acquire::Check-Valid-Until "false"'
HOME = STATE / "proxy"
DAEMON = Daemon("the package proxy", HOME)


def url(address: IPv4Address) -> str:
    return f"http://{address}:{PORT}"


def start(address: IPv4Address, bundle: Path | None = None, passes_tls: bool = False) -> str:
    """Returns its URL. With a bundle, it serves only that, and there is no way out."""
    settings = {"CacheDir": CACHE / "packages", "LogDir": HOME, "BindAddress": address, "Port": PORT}
    # Behind another proxy that closes connections often, its usual two tries fail whole batches.
    settings |= {"DlMaxRetries": 50}
    settings |= {"Proxy": os.environ["http_proxy"]} if os.environ.get("http_proxy") else {}
    # dnf fetches its lists of mirrors over https.
    settings |= {"PassThroughPattern": "^.*:443$"} if passes_tls else {}
    text = f"# {bundle}\n" * bool(bundle) + "".join(f"{key}: {value}\n" for key, value in settings.items())
    file = HOME / "acng.conf"
    if not bundle and DAEMON.process_id() and is_listening(address, PORT) and file.read_text() == text:
        return url(address)
    DAEMON.stop()
    for folder in (HOME, CACHE / "packages"):
        folder.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(text)
    words = ["/usr/sbin/apt-cacher-ng", "-c", str(HOME), "ForeGround=1", f"SocketPath={HOME}/socket"]
    if bundle:
        (link := HOME / "bundle").unlink(missing_ok=True)
        link.symlink_to(bundle.resolve())
        words = [sys.executable, "-m", "motley.bundling.mirror", str(link), str(address), str(PORT)]
    DAEMON.start(words, address, PORT)
    return url(address)

"""The bundle's packages: parts of mirrors, with their signed lists as they were."""

import shutil
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from posixpath import normpath
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from motley.bundling.manifest import require_whole
from motley.model.errors import Failure
from motley.runs import Say

PACKAGES = "packages"
TRIES, AT_ONCE = 3, 8
# Takes a request's host and path, and gives the file.
Finder = Callable[[str, str], Path | None]


def folder_of(url: str) -> str:
    parts = urlsplit(url)
    return _plain(f"{parts.netloc}/{parts.path}")


def _plain(path: str) -> str:
    return normpath(f"/{unquote(path).lstrip('/')}").lstrip("/")


def _server(address: tuple[str, int], find: Finder) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            parts = urlsplit(self.path)
            file = find(parts.netloc, _plain(parts.path))
            self.send_response(200 if file else 404, None if file else "Not in the bundle")
            self.send_header("Content-Length", str(file.stat().st_size if file else 0))
            self.end_headers()
            if file:
                with file.open("rb") as stream:
                    self.connection.sendfile(stream)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    return Server(address, Handler)


def serve(bundle: Path, address: tuple[str, int], say: Say) -> None:
    """As a proxy that reaches nothing else, until it is interrupted."""
    files = set(require_whole(bundle))

    def find(host: str, path: str) -> Path | None:
        # A host that the site names no mirror for may have any of the distribution's.
        names = (f"{PACKAGES}/{host}/{path}", f"{PACKAGES}/{path}")
        if not (found := next((bundle / name for name in names if name in files), None)):
            say(f"not in the bundle: {host}/{path}")
        return found

    place = f"{address[0]}:{address[1]}"
    try:
        server = _server(address, find)
    except OSError as error:
        raise Failure(f"cannot listen on {place} ({error}); is that this machine?") from None
    say(f"Serving {len(files):,} checked files on {place}, until interrupted")
    with server:
        server.serve_forever()


class _StayOnHttps(HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> Request | None:
        request = super().redirect_request(*arguments)
        if request and request.type != "https":
            raise URLError(f"it is unsigned, and leads on to {request.full_url}")
        return request


class Recorder:
    """A mirror on loopback for apt and dnf, which keeps what they fetch through it."""

    def __init__(self, bundle: Path) -> None:
        self._root = bundle / PACKAGES
        self._upstreams: dict[str, str] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._url = ""
        self._unsigned: set[str] = set()
        self.files: set[Path] = set()
        # The folders that have the index of an unsigned source.
        self.unsigned_lists: set[Path] = set()
        self.faults: list[str] = []

    @contextmanager
    def listening(self) -> Iterator[None]:
        with _server(("127.0.0.1", 0), lambda _, path: self._fetch(path)) as server:
            self._url = f"http://127.0.0.1:{server.server_port}/"
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()

    def url_for(self, upstream: str, folder: str = "") -> str:
        self._upstreams[folder := folder or folder_of(upstream)] = upstream.rstrip("/")
        return self._url + folder

    def url_for_extra(self, source: dict[str, Any], lists: str) -> str:
        """Empty for a folder that only the hosts have. `lists` is where in it the index lies."""
        url: str = source["url"]
        if url.startswith("file:"):
            # It is not copied, but what its packages need is.
            folder = Path(unquote(urlsplit(url).path))
            return folder.as_uri() if folder.is_dir() else ""
        if source["unsigned"]:
            self._unsigned.add(folder_of(url))
            self.unsigned_lists.add(self._root / folder_of(f"{url}/{lists}"))
        return self.url_for(url)

    def fetch(self, url: str) -> Path:
        """One of the recorder's own addresses."""
        if not (file := self._fetch(path := _plain(url.removeprefix(self._url)))):
            raise Failure(self.faults[-1] if self.faults else f"its source no longer has {path}")
        return file

    def _fetch(self, path: str) -> Path | None:
        folder = max((each for each in self._upstreams if path.startswith(f"{each}/")), key=len, default="")
        with self._locks[path]:
            file = self._root / path
            # A package never changes under its name. A list does.
            is_kept = file in self.files or (file.suffix in (".deb", ".rpm") and file.is_file())
            if not is_kept and not (folder and self._download(folder, path, file)):
                return None
            self.files.add(file)
        return file

    def _download(self, folder: str, path: str, file: Path) -> bool:
        url = self._upstreams[folder] + quote(path[len(folder) :], "/+~")
        opener = build_opener(*[_StayOnHttps] * (folder in self._unsigned))
        draft, fault = file.with_name(f".{file.name}.new"), ""
        for _ in range(TRIES):
            try:
                with opener.open(url, timeout=120) as answer:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    with draft.open("wb") as stream:
                        shutil.copyfileobj(answer, stream)
                    if answer.length:
                        raise HTTPException("it was cut short")
                draft.rename(file)
                return True
            except (OSError, HTTPException) as error:
                if isinstance(error, HTTPError) and error.code in (403, 404):
                    return False
                fault = f"{url}: {error}"
        self.faults.append(fault)
        return False


if __name__ == "__main__":
    serve(Path(sys.argv[1]), (sys.argv[2], int(sys.argv[3])), lambda text: print(text, flush=True))

"""Stands in for a container registry: serves one image on loopback, made of this machine's programs.

Its ARM build has the same programs, only marked as ARM's.
"""

import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAMS = ("/bin/sh", "/bin/cat", "/bin/uname")
OCI = "application/vnd.oci.image"
ELF_MACHINE_AT = 18
ELF_MACHINES = {"amd64": 62, "arm64": 183}


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def layer(architecture):
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *PROGRAMS], text=True))
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w", dereference=True) as tar:
        for file in dict.fromkeys((*PROGRAMS, *libraries)):
            content = bytearray(Path(file).read_bytes())
            content[ELF_MACHINE_AT] = ELF_MACHINES[architecture]
            tar.addfile(tar.gettarinfo(file), io.BytesIO(content))
    return stream.getvalue()


def routes(variant):
    found = {"/v2/": (b"{}", "application/json")}

    def stored(kind, content, folder="blobs"):
        found[f"/v2/tiny/{folder}/{digest(content)}"] = content, f"{OCI}.{kind}"
        return {"mediaType": f"{OCI}.{kind}", "size": len(content), "digest": digest(content)}

    def listed(kind, **parts):
        text = json.dumps({"schemaVersion": 2, "mediaType": f"{OCI}.{kind}", **parts})
        return stored(kind, text.encode(), "manifests")

    def image(**platform):
        plain = layer(platform["architecture"])
        config = {**platform, "config": {}, "rootfs": {"type": "layers", "diff_ids": [digest(plain)]}}
        return listed(
            "manifest.v1+json",
            config=stored("config.v1+json", json.dumps(config).encode()),
            layers=[stored("layer.v1.tar+gzip", gzip.compress(plain))],
        ) | {"platform": platform}

    images = [image(os="linux", architecture="amd64"), image(os="linux", architecture="arm64", **variant)]
    index = listed("index.v1+json", manifests=images)
    return found | {"/v2/tiny/manifests/1": found[f"/v2/tiny/manifests/{index['digest']}"]}


@contextmanager
def serving(**variant):
    """Gives the image's reference."""
    contents = routes(variant)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content, kind = contents.get(self.path, (b"", "text/plain"))
            self.send_response(200 if content else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Docker-Content-Digest", digest(content))
            self.end_headers()
            return content

        def log_message(self, *_):
            pass

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}/tiny:1"
        finally:
            server.shutdown()

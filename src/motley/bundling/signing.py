"""Signs a bundle's copies of unsigned sources. Hosts fetch them by http, and only HTTPS vouched for them."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import format_datetime
from pathlib import Path

from motley.bundling.mirror import Recorder
from motley.files import digest_of
from motley.model.errors import Failure
from motley.software.fetching import execute

# apt asks before it takes a source in which one of these has changed, and pins name them.
KEPT_FIELDS = re.compile(
    r"(?m)^(?:Origin|Label|Suite|Codename|Version|Architectures|Components|NotAutomatic|ButAutomaticUpgrades):.*\n"
)


def sign_unsigned(recorder: Recorder, key: Path) -> None:
    """With a key that is made for this, and of which only the public part is kept."""
    if not recorder.unsigned_lists:
        return
    with _new_key() as gpg:
        for folder in sorted(recorder.unsigned_lists):
            if (index := folder / "repomd.xml") in recorder.files:
                signed = folder / "repomd.xml.asc"
                execute(*gpg, "--output", signed, "--detach-sign", index)
            else:
                release, signed = _write_release(recorder, folder), folder / "InRelease"
                execute(*gpg, "--output", signed, "--clearsign", release)
            recorder.files.add(signed)
        execute(*gpg, "--output", key, "--export")
    recorder.files.add(key)


@contextmanager
def _new_key() -> Iterator[tuple[str, ...]]:
    if not shutil.which("gpg"):
        raise Failure("a bundle signs its copy of an unsigned source; install gpg")
    with tempfile.TemporaryDirectory(prefix="motley-") as home:
        gpg = ("gpg", "--homedir", home, "--batch", "--yes", "--armor", "--digest-algo=SHA256")
        try:
            execute(
                *gpg, "--passphrase=", "--quick-generate-key", "Motley bundle", "rsa3072", "sign", "never"
            )
            yield gpg
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], capture_output=True)


def _write_release(recorder: Recorder, folder: Path) -> Path:
    """A new one, since the source may have none, or one with weak checksums."""
    old = recorder.files & {folder / name for name in ("InRelease", "Release", "Release.gpg")}
    fields = max((KEPT_FIELDS.findall(file.read_text("latin-1")) for file in old), key=len, default=[])
    packed = {file for file in recorder.files if file.stem == "Packages" and file.is_relative_to(folder)}
    plain = {file.with_suffix("") for file in packed}
    for file in packed - plain:
        with file.with_suffix("").open("wb") as stream:
            subprocess.run(["/usr/lib/apt/apt-helper", "cat-file", file], stdout=stream, check=True)
    sums = [
        f" {digest_of(file)} {file.stat().st_size} {file.relative_to(folder)}\n" for file in sorted(plain)
    ]
    date = f"Date: {format_datetime(datetime.now(UTC), usegmt=True)}\n"
    (release := folder / "Release").write_text("".join([*fields, date, "SHA256:\n", *sums]), "latin-1")
    recorder.files -= old | packed
    recorder.files |= plain
    return release

"""What a process of the portal keeps across a restart, in the folder that systemd gives its unit."""

import os
import tempfile
from pathlib import Path


def state_file(name: str) -> Path:
    return Path(os.environ["STATE_DIRECTORY"], name)


def write_private(file: Path, content: bytes) -> None:
    """Only the owner can read the file, and a crash leaves either the old one or the new."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as stream:
        try:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
            os.replace(stream.name, file)
        except OSError:
            os.unlink(stream.name)
            raise

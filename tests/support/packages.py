"""Stand-in packages."""

import tempfile
from pathlib import Path

from ansible_collections.motley.hpc.plugins.module_utils.packages.apt import write_index
from motley.lab.process import execute


def publish(folder, name, version, files=None, fields=""):
    """`files` has the text of each, and all can be run."""
    folder.mkdir(exist_ok=True)
    control = f"Package: {name}\nVersion: {version}\nArchitecture: all\n{fields}Description: A stand-in\n"
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        for path, text in {"DEBIAN/control": control, **(files or {})}.items():
            (file := Path(root, path)).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755)
        execute("dpkg-deb", "--build", root, folder / f"{name}_{version}.deb")
    write_index(folder)

"""Turns a role's declaration into bytes. `apply`, `render` and `verify` all come through here."""

import base64
import functools
import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar, trust_as_template

from motley.roles import declaration
from motley.roles.declaration import Declaration, File, Mount, Service
from motley.roles.removal import removal_of
from motley.transport.lock import run_id

# They may read only `item`, as inputs.py does not search them for variables.
SHARED_TEMPLATES = Path(declaration.__file__).with_name("templates")
# The host gets only the bytes that these give.
CONTENT_KEYS = {"template", "content", "source", "text", "encoding", "absent", "redacted"}
REDACTED = "REDACTED"
MOUNT_UNIT = """\
# Managed by Motley. Changes made here are lost.
[Unit]
Description=Shared folder {path}
{dependencies}
[Mount]
What={source}
Where={path}
Type={type}
Options={options}

[Install]
WantedBy=remote-fs.target
"""


@dataclass(frozen=True)
class RoleState:
    """One role on one host."""

    role_path: Path
    declared: Declaration
    templar: Templar

    @property
    def name(self) -> str:
        return self.role_path.name

    @property
    def files(self) -> list[File]:
        units = [File(path=_unit_path(mount), content=_unit_text(mount)) for mount in self.declared.mounts]
        return [*self.declared.files, *units]

    def content(self, file: File) -> bytes:
        # A relative name is the role's own file; joining a full path leaves it as it is.
        if file.source is not None:
            return (self.role_path / "files" / file.source).read_bytes()
        if file.text is not None:
            return (self.role_path / "files" / file.text).read_text(encoding="utf-8-sig").encode()
        text = self._render(file.template, file.item) if file.template else file.content or ""
        return base64.b64decode(text) if file.encoding == "base64" else text.encode()

    def redacted(self, file: File) -> bytes:
        """A secret that is empty stays so, as the template may leave its line out."""
        assert file.template
        hidden = dict.fromkeys(file.redacted, REDACTED)
        for name in file.redacted:
            # One in an encrypted variable cannot be read without the vault password.
            with suppress(AnsibleError):
                hidden[name] *= self.templar.evaluate_conditional(trust_as_template(f"{name} | length > 0"))
        return self._render(file.template, file.item, **hidden).encode()

    def payload(self) -> dict[str, Any]:
        """What the state module takes."""
        wanted = self.declared.model_dump(exclude={"files", "mounts"})
        wanted["role"], wanted["origin"] = self.name, "site" if self._is_the_sites() else "alone"
        wanted["run"] = run_id()
        wanted["skip_exec_stop"] = removal_of(self.role_path).skip_exec_stop
        wanted["mounts"] = [
            mount.model_dump(include={"path", "source", "exported"}) | {"service": _unit(mount).model_dump()}
            for mount in self.declared.mounts
        ]
        wanted["files"] = [
            file.model_dump(exclude=CONTENT_KEYS, by_alias=True)
            | {"content": None if file.absent else base64.b64encode(self.content(file)).decode()}
            for file in self.files
        ]
        return wanted

    def _is_the_sites(self) -> bool:
        variables = self.templar.available_variables
        return "motley_site" in variables and f"motley_{self.name}" in variables.get("group_names", ())

    def _render(self, template: str, item: Any, **overrides: object) -> str:
        variables = ChainMap({"item": item, **overrides}, self.templar.available_variables)
        templar = self.templar.copy_with_new_env(available_variables=variables)
        text = templar.template(_template(self.role_path, template), escape_backslashes=False)
        return "" if text is None else str(text)


@functools.cache
def _template(role: Path, name: str) -> str:
    own, shared = role / "templates" / name, SHARED_TEMPLATES / name
    return trust_as_template((shared if shared.exists() and not own.exists() else own).read_text())


def unit_name(path: str) -> str:
    """As `systemd-escape --path --suffix=mount` gives it."""
    escaped = re.sub(r"^\.|[^A-Za-z0-9:_./]", lambda match: f"\\x{ord(match[0]):02x}", path.strip("/"))
    return escaped.replace("/", "-") + ".mount"


def _unit(mount: Mount) -> Service:
    return Service(name=unit_name(mount.path), restart_when_drained=[_unit_path(mount)])


def _unit_path(mount: Mount) -> str:
    return f"/etc/systemd/system/{unit_name(mount.path)}"


def _unit_text(mount: Mount) -> str:
    after = [*mount.requires, *mount.wants, *mount.after]
    needs = {"Requires": mount.requires, "Wants": mount.wants, "After": after}
    dependencies = "".join(f"{key}={' '.join(units)}\n" for key, units in needs.items() if units)
    return MOUNT_UNIT.format(**mount.model_dump(), dependencies=dependencies)

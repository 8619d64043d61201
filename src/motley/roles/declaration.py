"""The shape of `<role>_state`: all that a role puts on a host."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

FullPath = Annotated[str, Field(pattern=r"^(/[^/\n]+)+$")]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)


class Group(Entry):
    name: str
    gid: int
    # The package may have made it first, with an id of its own choosing.
    keep_existing: bool = False


class User(Entry):
    name: str
    uid: int
    group: str
    groups: list[str] = []
    comment: str = ""
    home: str = "/nonexistent"
    shell: str = "/usr/sbin/nologin"
    make_home_at: str = ""
    keep_existing: bool = False
    # Fields that are left as they are on an account that exists.
    only_at_creation: list[str] = ["group", "comment", "home", "shell"]
    ssh_keys: list[str] = Field(default=[], exclude=True)


class Owned(Entry):
    path: FullPath
    owner: str = "root"
    group: str = "root"
    mode: str = Field(default="0644", pattern=r"^[0-7]{3,4}$")
    # From `each`; a template sees it.
    item: Any = Field(default=None, exclude=True)


class Directory(Owned):
    mode: str = Field(default="0755", pattern=r"^[0-7]{3,4}$")
    # Its owner and mode are the site's business once it exists.
    keep_existing: bool = False


class File(Owned):
    # Exactly one of these gives the bytes. `text` is a source that is saved with plain line ends.
    template: str | None = None
    content: str | None = None
    source: str | None = None
    text: str | None = None
    encoding: Literal["utf-8", "base64"] = "utf-8"
    absent: bool = False
    secret: bool = False
    # For now, a copy that exists stays as it is.
    held: bool = False
    # A copy that Motley did not write stays as it is.
    keep_existing: bool = False
    # The bytes are Motley's block of a hosts file, whose other lines are kept.
    is_hosts_block: bool = False
    # A command that must accept the new file, named by %s, before it goes live.
    validate_with: list[str] = Field(default=[], alias="validate")

    @model_validator(mode="after")
    def _has_one_origin(self) -> "File":
        origins = sum(origin is not None for origin in (self.template, self.content, self.source, self.text))
        if origins != 1 and not self.absent:
            raise ValueError(f"{self.path} needs exactly one of template, content, source and text")
        return self


class Mount(Entry):
    path: FullPath
    source: str
    type: str = "nfs"
    options: str = "defaults"
    # Units that start first. It cannot do without those that it requires.
    requires: list[str] = []
    wants: list[str] = []
    # Those that it waits for only if something else starts them.
    after: list[str] = []
    # By a host of the site, so the export ends when the site drops the share.
    exported: bool = False


class Service(Entry):
    name: str
    # The files that it reads, by its response to a change.
    restart_on: list[str] = []
    reload_on: list[str] = []
    roll_on: list[str] = []
    # If it fails, these are put back as it last ran with them.
    falls_back: list[str] = []
    # False: it is only enabled, and a later task of the role starts it.
    start: bool = True
    # A Python script and its arguments. It prints a line for each change that the daemon has put off.
    puts_off: list[str] = []
    # Default: systemctl reload.
    reload: list[str] = []
    # A command that succeeds, and prints `answer`, once the daemon works.
    answers: list[str] = []
    answer: str = ""
    timeout: int = 60
    # Shown when it fails: the errors that it adds to this file, and this advice.
    log: str = ""
    hint: str = ""


class Borrowed(Entry):
    """Packages from another release of the distribution."""

    suite: str = ""
    packages: list[str] = []


class Selinux(Entry):
    """Only where a host has it turned on."""

    booleans: list[str] = []
    # In CIL. They become the module motley_ROLE.
    rules: list[str] = []


class SlurmTrial(Entry):
    """Before a file changes, the installed Slurm is asked whether it can run with the new ones."""

    prefix: str
    conf_dir: str
    mpi: str = ""
    is_controller: bool = False


class Declaration(Entry):
    hostname: str = ""
    packages: list[str] = []
    borrowed: Borrowed = Borrowed()
    # A package would start its daemon on the shipped settings.
    hold_daemons: bool = True
    # On a host that has the role, the first install of one of these waits for `roll`, and the role with it.
    roll_for: list[str] = []
    groups: list[Group] = []
    users: list[User] = []
    directories: list[Directory] = []
    files: list[File] = []
    slurm_trial: SlurmTrial | None = None
    # Roles whose files it may not take over.
    defers_to: list[str] = []
    selinux: Selinux = Selinux()
    mounts: list[Mount] = []
    services: list[Service] = []

    @model_validator(mode="before")
    @classmethod
    def _expand_entries(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        """With a false `when` the role wants nothing, so all that it has put on the host goes."""
        data = dict(data)
        if not data.pop("when", True):
            return {}
        return {
            kind: [one for entry in entries for one in _expand(entry)]
            if isinstance(entries, list)
            else entries
            for kind, entries in data.items()
        }


def _expand(entry: Any) -> list[Any]:
    """Applies `when`, and `each`: one entry for every item, which fills `{item}` or `{key}` in its paths."""
    if not isinstance(entry, Mapping):
        return [entry]
    entry = dict(entry)
    if not entry.pop("when", True):
        return []
    if "each" not in entry:
        return [entry]
    items = entry.pop("each")
    patterns = {key: entry[key] for key in ("path", "source", "text") if key in entry}
    return [
        entry
        | {"item": item}
        | {
            key: pattern.format_map(item if isinstance(item, Mapping) else {"item": item})
            for key, pattern in patterns.items()
        }
        for item in items
    ]

"""The keys of `ROLE_state`: all that a role puts on a host. docs/declaration.md is generated from here."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from motley.model.errors import suggest


def _expanded(entries: list[Any]) -> Iterator[Any]:
    """Flattens a list, and applies its entries' `when` and `each`."""
    for entry in entries:
        if isinstance(entry, list):
            yield from _expanded(entry)
        elif not isinstance(entry, Mapping):
            yield entry
        elif (entry := dict(entry)).pop("when", True):
            yield from [_for_item(entry, item) for item in entry.pop("each")] if "each" in entry else [entry]


def _for_item(entry: dict[str, Any], item: Any) -> dict[str, Any]:
    names = item if isinstance(item, Mapping) else {"item": item}
    filled = {key: entry[key].format_map(names) for key in ("path", "source", "text") if key in entry}
    return entry | filled | {"item": item}


def _paths(entries: Any) -> Any:
    if not isinstance(entries, list):
        return entries
    return [*dict.fromkeys(each.get("path") if isinstance(each, Mapping) else each for each in entries)]


def problems_in(error: ValidationError) -> str:
    """Without the values, which may be secrets."""
    found = ((".".join(map(str, each["loc"])), each["msg"]) for each in error.errors())
    return "; ".join(f"{where}: " * bool(where) + text.removeprefix("Value error, ") for where, text in found)


FullPath = Annotated[str, Field(pattern=r"^(/[^/\n]+)+$")]
Mode = Annotated[str, Field(pattern=r"^[0-7]{3,4}$")]
Paths = Annotated[list[str], BeforeValidator(_paths)]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    @classmethod
    def fields_by_key(cls) -> dict[str, Any]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        known = cls.fields_by_key()
        if unknown := [str(key) for key in data if key not in known]:
            raise ValueError(f"unknown key {', '.join(unknown)}; {suggest(unknown[0], known)}")
        return {
            key: [*_expanded(value)] if isinstance(value, list) and key != "item" else value
            for key, value in data.items()
        }


class OtherRelease(Entry):
    suite: str = ""
    """The release's code name, like bookworm."""
    packages: list[str] = []
    """The packages to take from it. Their dependencies come from the host's own release."""


class Group(Entry):
    name: str
    """The group's name."""
    gid: int
    """Its id."""
    keep_existing: bool = False
    """Accepts a group that exists with another id. Only `munge` needs it, as its package makes one."""


class User(Entry):
    """A daemon's account stays when its role is removed. Most optional keys serve only `users_accounts`."""

    name: str
    """The login name."""
    uid: int
    """The user's id."""
    group: str
    """The primary group."""
    groups: list[str] = []
    """The supplementary groups."""
    comment: str = ""
    """The full name (GECOS)."""
    home: str = "/nonexistent"
    """The home folder."""
    shell: str = "/usr/sbin/nologin"
    """The login shell."""
    make_home_at: str = ""
    """Creates the home folder at this path. On a file server that may differ from `home`."""
    keep_existing: bool = False
    """Accepts a user that exists with another id. Only `munge` needs it, as its package makes one."""
    only_at_creation: list[str] = ["group", "comment", "home", "shell"]
    """The keys that are not changed on an account that exists."""


class Owned(Entry):
    path: FullPath
    """The absolute path."""
    owner: str = "root"
    """The user that owns it."""
    group: str = "root"
    """The group that owns it."""
    item: Any = Field(default=None, exclude=True)
    """The value that a file's template sees as `item`. `each` sets it too."""


class Directory(Owned):
    mode: Mode = "0755"
    """Its permissions in octal, as a string."""
    keep_existing: bool = False
    """Leaves the owner and mode of a folder that exists."""


class File(Owned):
    """A file needs exactly one of `template`, `content`, `source` and `text`, unless it is `absent`."""

    mode: Mode = "0644"
    """Its permissions in octal, as a string."""
    template: str | None = None
    """A Jinja template in the role's `templates/`, or one of the shared ones in `motley/roles/templates/`."""
    content: str | None = None
    """The file's text."""
    source: str | None = None
    """A file to copy: a name in the role's `files/`, or an absolute path on the admin's machine."""
    text: str | None = None
    """Like `source`, for a text file: the copy has Unix line ends and no byte order mark."""
    encoding: Literal["utf-8", "base64"] = "utf-8"
    """With `base64`, the template's output or the `content` is decoded, which gives a binary file."""
    absent: bool = False
    """Removes the file. The original is kept, and comes back when the entry is dropped."""
    secret: bool = False
    """Keeps the content out of diffs and out of `render`."""
    redacted: list[str] = []
    """The variables with a secret template's secrets. `render` writes NAME.redacted without them."""
    keep_existing: bool = False
    """Leaves a file that the host had before Motley as it is."""
    do_not_replace: bool = False
    """Leaves any file that exists as it is, also one that Motley wrote. Only `nvidia` needs it: the node's
    GPU settings must stay in step with the driver until the node is drained."""
    validate_with: list[str] = Field(default=[], alias="validate")
    """A command that must accept the new file before it replaces the old one. `%s` stands for its path."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> "File":
        origins = sum(origin is not None for origin in (self.template, self.content, self.source, self.text))
        if origins != 1 and not self.absent:
            raise ValueError(f"{self.path} needs exactly one of template, content, source and text")
        return self


class SlurmValidation(Entry):
    prefix: str
    """The folder that holds Slurm's `bin` and `sbin`."""
    conf_dir: str
    """The folder that holds slurm.conf."""
    mpi: str = ""
    """An MPI plugin that the installed Slurm must have."""
    is_controller: bool = False
    """Also starts a second slurmctld on the new files, with no network and no jobs."""


class Selinux(Entry):
    booleans: list[str] = []
    """Booleans to turn on."""
    rules: list[str] = []
    """Rules in CIL. They are loaded as the module `motley_ROLE`."""


class Mount(Entry):
    """Each becomes a systemd mount unit. A change to a mounted folder is pending until the next mount."""

    path: FullPath
    """The mount point."""
    source: str
    """What is mounted, like `server:/export`."""
    type: str = "nfs"
    """The file system's type."""
    options: str = "defaults"
    """The mount options."""
    requires: list[str] = []
    """Units for `Requires=` and `After=`."""
    wants: list[str] = []
    """Units for `Wants=` and `After=`."""
    after: list[str] = []
    """Units for `After=` alone."""
    exported: bool = False
    """A host of the site exports it, so the export ends when the site drops the share."""


class Service(Entry):
    """Each is enabled and started. In a list of paths, an entry of `files` stands for its path."""

    name: str
    """The systemd unit."""
    restart_on: Paths = []
    """The service is restarted when one of these files changes."""
    reload_on: Paths = []
    """The service is reloaded when one of these files changes."""
    restart_when_drained: Paths = []
    """A change to one of these files is reported as pending, until the service is restarted on a drained
    node. Every mount's unit file is treated so."""
    roll_back: Paths = []
    """If the service fails, these files are put back as they were when it last worked. Only `slurmctld`
    needs it; a later task could not do it, because the failure ends the role."""
    start: bool = True
    """With `false` the service is only enabled, and a later task of the role starts it."""
    reload: list[str] = []
    """The command that reloads it, in place of `systemctl reload`."""
    health_check: list[str] = []
    """A command that succeeds once the service works. It is repeated after each start or reload."""
    health_check_output: str = ""
    """Text that the health check must print."""
    timeout: int = 60
    """The seconds to wait for the service and its health check. Only `users` shortens it, because sshd's
    check cannot come right by waiting."""
    pending_changes: list[str] = []
    """A Python script and its arguments. Each line that it prints is reported as a pending change. Only
    `fabric` needs it; as a task it would cost a module and one more call to each host."""
    log: str = ""
    """A log file. When the service fails, the errors that it added there are shown."""
    hint: str = ""
    """Advice that is shown when the service fails."""


class Declaration(Entry):
    """The parts are applied in this order. With a false `when` beside them, the role declares nothing."""

    hostname: str = ""
    """The host's short name. Only `names` needs it; `plan` cannot predict Ansible's own module for it."""
    groups: list[Group] = []
    """Unix groups. They come before the packages, which would otherwise choose the ids."""
    users: list[User] = []
    """Unix users."""
    packages: list[str] = []
    """Packages to install with apt or dnf."""
    from_another_release: OtherRelease = OtherRelease()
    """Packages from another release of Debian, fetched from the host's own mirror."""
    start_on_install: bool = False
    """Lets packages start their daemons. Otherwise a daemon first starts when its service is reached."""
    install_when_drained: list[str] = []
    """If a host has the role and lacks one of these packages, the whole role waits for `motley roll`.
    Only `fabric` needs it, for a change of RDMA stack; it must act before anything is changed."""
    directories: list[Directory] = []
    """Folders."""
    validate_slurm: SlurmValidation | None = None
    """Has the installed Slurm check the new files together, before any of them is written. Only `slurm`
    needs it; a file's own `validate` sees just that file."""
    files: list[File] = []
    """Files. A file that holds only Motley's marked block of `/etc/hosts` keeps the host's other lines."""
    conflicts_with: list[str] = []
    """Roles whose files this role must not take over; it fails instead. Only `extras` needs it, because
    the site chooses its paths."""
    selinux: Selinux = Selinux()
    """SELinux settings, for a host that has a policy loaded."""
    mounts: list[Mount] = []
    """Mounted file systems. Only `mounts` needs it; clean-up finds them in the same state file."""
    services: list[Service] = []
    """systemd units."""

    @model_validator(mode="before")
    @classmethod
    def _apply_when(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        data = dict(data)
        return data if data.pop("when", True) else {}

    @property
    def all_packages(self) -> list[str]:
        return [*self.packages, *self.from_another_release.packages]


class Bundled(Entry):
    """What a role installs through a module of its own. `motley bundle` fetches it for an offline site."""

    packages: list[str] = []
    """Packages. `{kernel}` in a name stands for the host's pinned kernel."""
    version: str = ""
    """Where a source has several versions of them, the one that starts with this."""
    source: str = ""
    """The path or URL of an archive that is compiled."""
    sha256: str = ""
    """That archive's checksum."""
    apptainer: list[str] = []
    """The version, architecture and folder of conda-forge's Apptainer, which is not a system package."""

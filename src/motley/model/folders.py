"""The system's folders on a host, which a site may not use for its own data."""

# The system deletes their contents at boot, or with age.
CLEANED = ("/tmp", "/var/tmp", "/run", "/var/run", "/var/lock", "/var/cache", "/dev/shm")
# Everything in them belongs to the kernel, to packages or to another daemon.
SYSTEM_TREES = (
    *("/bin", "/boot", "/dev", "/lib", "/lib64", "/proc", "/sbin", "/sys"),
    *("/usr/bin", "/usr/include", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/sbin"),
    *("/etc/motley", "/etc/munge", "/etc/ssh", "/etc/systemd", "/root/.ssh"),
    *(f"/var/lib/{name}" for name in ("apt", "dnf", "dpkg", "motley", "munge", "mysql", "rpm", "systemd")),
)
# The system needs these, though a site may have a folder inside.
SYSTEM_FOLDERS = ("/etc", "/root", "/usr", "/usr/share", "/var", "/var/lib", "/var/log", "/var/spool")
# Many programs share these.
COMMON_FOLDERS = (
    *("/home", "/media", "/mnt", "/opt", "/srv", "/usr/local", "/usr/src"),
    *(f"/usr/local/{name}" for name in ("bin", "etc", "include", "lib", "sbin", "share", "src")),
    *(f"/var/{name}" for name in ("backups", "local", "mail", "opt", "spool/cron", "spool/mail", "www")),
)


def is_within(path: str, folder: str) -> bool:
    """A folder is within itself."""
    return f"{path}/".startswith(f"{folder}/")


def is_cleaned(path: str) -> bool:
    return any(is_within(path, folder) for folder in CLEANED)


def is_systems(path: str) -> bool:
    return path in SYSTEM_FOLDERS or any(is_within(path, tree) for tree in SYSTEM_TREES)


def can_be_owned(path: str) -> bool:
    """Whether a daemon may own the folder, and keep lasting data in it."""
    return not (is_cleaned(path) or is_systems(path) or path in COMMON_FOLDERS)

"""File systems, and whether clients, servers and kernels suit each other."""

from collections import Counter

from motley.model.errors import Errors, KeyPath
from motley.model.hostlist import brief
from motley.model.keys.lustre import LustreFilesystem, LustreSoftware, major_minor
from motley.model.resolve import check_name, known_hosts
from motley.model.routing import routing
from motley.model.rules.site_files import check_archive
from motley.model.site import Profile, Site
from motley.model.systems import RELEASES

OLDEST_CLIENT = (2, 15)
NEWEST_KNOWN = (2, 17)
LONG_TERM = ((2, 10), (2, 12), (2, 15))
# The first kernel that needs 2.17, and the last that it is known to suit.
NEWEST_KERNEL = (6, 12)


def check(site: Site, errors: Errors) -> None:
    if not site.description.lustre:
        return
    for name, filesystem in site.filesystems.items():
        path = ("lustre", "filesystems", name)
        _check_members(site, filesystem, path, errors)
        _check_mount(site, name, filesystem, errors)
        _check_pairs(site, filesystem, errors)
    archives: dict[tuple[str | None, str | None], Profile] = {}
    for profile in site.profiles:
        places = (("lustre",), profile.origins.get("lustre", ()))
        is_damaged = any(
            errors.is_lost(*place, key) for place in places for key in LustreSoftware.model_fields
        )
        if site.runs_lnet(profile) and profile.group.managed and not is_damaged:
            _check_kernel(profile, errors)
            software = profile.settings.lustre
            if software.method == "source" and not profile.has("lustre_server"):
                archives.setdefault((software.source, software.sha256), profile)
    for profile in archives.values():
        _check_archive(site, profile, errors)
    if not errors.has_errors:
        _check_build_keys(site, errors)


def _check_build_keys(site: Site, errors: Errors) -> None:
    for key in ("lustre.source", "lustre.sha256", "lustre.configure"):
        stating = [each for each in site.profiles if key in each.origins]
        used = {
            each.origins[key]
            for each in stating
            if each.settings.lustre.method == "source"
            and site.runs_lnet(each)
            and not each.has("lustre_server")
        }
        for path in sorted({each.origins[key] for each in stating} - used):
            errors.warn(path, "no host compiles Lustre with it", "remove it, or give a client `source`")


def _check_members(site: Site, filesystem: LustreFilesystem, path: KeyPath, errors: Errors) -> None:
    groups = site.description.groups
    for key, names in (("servers", filesystem.servers), ("clients", filesystem.clients)):
        for name in names:
            check_name(name, ("groups",), groups, (*path, key), errors)
    for key, named in (("servers", filesystem.servers), ("mgs", filesystem.mgs)):
        if not named:
            errors.add((*path, key), "is empty", "name at least one")
    if repeated := [name for name, count in Counter(filesystem.mgs).items() if count > 1]:
        errors.add((*path, "mgs"), f"{brief(repeated)} is listed twice", "list each host once")
    mgs = known_hosts(filesystem.mgs, site.hosts, (*path, "mgs"), errors)
    serving = {site.hosts[name].profile.group_name: "mgs" for name in mgs}
    for name, key in (serving | dict.fromkeys(filesystem.servers, "servers")).items():
        is_known = name in groups and not errors.is_lost("groups", name, "roles")
        if is_known and "lustre_server" not in groups[name].roles:
            errors.add((*path, key), f'group "{name}" is no server', "give it the role lustre_server")


def _check_mount(site: Site, name: str, filesystem: LustreFilesystem, errors: Errors) -> None:
    path = ("lustre", "filesystems", name, "mount")
    clients = [profile for profile in site.profiles if profile.group_name in filesystem.clients]
    there = [
        other
        for other, share in site.description.shares.items()
        if share.path == filesystem.mount and any(client.mounts(share) for client in clients)
    ]
    there += [
        other
        for other, each in site.filesystems.items()
        if other < name and each.mount == filesystem.mount and {*each.clients} & {*filesystem.clients}
    ]
    if there:
        errors.add(path, f'"{there[0]}" is mounted there too', "give each its own path")


def _interoperate(one: tuple[int, int], other: tuple[int, int]) -> bool:
    """Each release is tested with the one before it, and with the long-term release before it."""
    older, newer = sorted((one, other))
    long_term = max((release for release in LONG_TERM if release < newer), default=None)
    return older in (newer, (newer[0], newer[1] - 1), long_term)


def _has_large_pages(profile: Profile) -> bool:
    return "64k" in profile.kernel.lower()


def _check_pairs(site: Site, filesystem: LustreFilesystem, errors: Errors) -> None:
    clients, servers = (
        {(each.settings.lustre.version, _has_large_pages(each)): each for each in reversed(profiles)}.values()
        for profiles in (routing(site).clients(filesystem), routing(site).servers(filesystem))
    )
    for client in clients:
        for server in servers:
            ours, theirs = client.settings.lustre, server.settings.lustre
            if not _interoperate(ours.release, theirs.release):
                path = max((each.origins["lustre.version"] for each in (client, server)), key=len)
                problem = f'{ours.version} on "{client.group_name}" is not tested with '
                problem += f'{theirs.version} on the servers "{server.group_name}"'
                errors.warn(path, problem, "keep them one release, or one long-term release, apart")
            if _has_large_pages(server) and not _has_large_pages(client):
                problem = f'its 64K pages are larger than those of "{client.group_name}"'
                path = server.origins.get("pinned_kernel") or server.origins["kernel"]
                errors.add(path, problem, "a client's pages must be no smaller than its servers'")


def _check_kernel(profile: Profile, errors: Errors) -> None:
    software, path = profile.settings.lustre, profile.origins["lustre.version"]
    kernel = profile.kernel or RELEASES[profile.os].kernel
    linux = f"Linux {kernel}" + ("" if profile.kernel else f" of {profile.os}")
    if software.release < OLDEST_CLIENT:
        errors.warn(path, f"Motley is made for lnetctl 2.15 to 2.17, not {software.version}", "upgrade")
    if software.release < NEWEST_KNOWN and major_minor(kernel) >= NEWEST_KERNEL:
        hint = "use 2.17 or newer, or state the older `kernel` that the hosts run"
        # A vendor's release, and packages that are built already, may have the fixes.
        is_upstream = not (software.version or "").strip("0123456789.")
        is_certain = is_upstream and software.method in ("source", "dkms")
        problem = f"Lustre {software.version} does not compile for {linux}"
        errors.add(path, problem, hint, "error" if is_certain else "warning")
    elif software.release == NEWEST_KNOWN and major_minor(kernel) > NEWEST_KERNEL:
        errors.warn(path, f"Lustre {software.version} is not tested with {linux}", "use Linux 6.12 or older")
    if software.release < NEWEST_KNOWN and _has_large_pages(profile):
        errors.warn(path, f"with 64K pages, {software.version} hangs at a quota limit", "use 2.17 or newer")
    if software.method == "dkms" and software.release <= OLDEST_CLIENT and profile.settings.arch == "aarch64":
        problem = f"Lustre {software.version} has no DKMS package for aarch64"
        errors.add(profile.origins["lustre.install"], problem, "use `source` for these hosts")


def _check_archive(site: Site, profile: Profile, errors: Errors) -> None:
    software = profile.settings.lustre
    if not software.source:
        errors.add(profile.origins["lustre.install"], "names nothing to compile", "add `source` and `sha256`")
        return
    check_archive(site, software.source, software.sha256, profile.origins["lustre.source"], errors)

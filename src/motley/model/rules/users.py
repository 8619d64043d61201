"""Users, their groups, and their ids."""

from functools import partial

from motley.grouping import grouped
from motley.model.errors import Errors, KeyPath, nearest
from motley.model.hostlist import brief
from motley.model.keys.users import computer_name
from motley.model.resolve import check_name
from motley.model.site import Site
from motley.model.sssd_options import DOMAIN_OPTIONS

# Motley's own accounts, each with the section that sets its uid.
OWN_ACCOUNTS = {
    "slurm": "scheduler",
    "motley-software": "software",
    "motley-portal": "portal",
    "motley-install": "provisioning",
}
SYSTEM_ACCOUNTS = frozenset({"root", "munge", "nobody", "daemon", *OWN_ACCOUNTS})
# The default of the role variable munge_uid.
MUNGE_UID = 64031


def check(site: Site, errors: Errors) -> None:
    users = site.description.users
    uids = {MUNGE_UID: "munge"}
    for name, key in OWN_ACCOUNTS.items():
        section = getattr(site.description, key)
        if section and uids.setdefault(section.uid, name) != name:
            errors.add((key, "uid"), f"{section.uid} is taken by {uids[section.uid]}", "give another")
    gids = dict(uids)
    _check_directory(site, errors)
    for name, group in users.groups.items():
        _claim(gids, "gid", group.gid, name, ("users", "groups", name), errors)
    for name, user in users.local.items():
        path = ("users", "local", name)
        is_unique = _claim(uids, "uid", user.uid, name, path, errors)
        for key, groups in (("group", [user.group] if user.group else []), ("groups", user.groups)):
            for group_name in groups:
                check_name(group_name, ("users", "groups"), users.groups, (*path, key), errors)
        if is_unique and not user.group and name not in users.groups:
            _claim(gids, "gid", user.uid, name, path, errors)


def _check_directory(site: Site, errors: Errors) -> None:
    users = site.description.users
    if users.ldap and users.ad:
        errors.add(("users", "ad"), "the site has `users.ldap` too", "keep one directory")
    for section, directory in (("ldap", users.ldap), ("ad", users.ad)):
        for key in directory.options if directory else ():
            at = ("users", section, "options", key)
            if key.lower() == "ldap_default_authtok":
                hint = "store it with `motley secret.set --name ldap_bind_password`"
                errors.add(at, "a password does not belong in this file", hint)
            elif key not in DOMAIN_OPTIONS:
                meant = nearest(key, DOMAIN_OPTIONS)
                hint = f'did you mean "{meant}"?' if meant else "`man sssd.conf` lists those of a domain"
                errors.add(at, "sssd has no such option", hint)
            elif section == "ad" and key == "use_fully_qualified_names":
                errors.add(at, "Slurm's accounts and the homes go by short names", "remove it")
    if users.ad:
        managed = (name for name, host in site.hosts.items() if host.profile.group.managed)
        for computer, names in grouped(managed, partial(computer_name, prefix=users.ad.prefix)).items():
            if names[1:]:
                problem = f"{brief(names)} would share the computer account {computer}, which has 15 letters"
                errors.add(("users", "ad", "prefix"), problem, "shorten `prefix`, or the hosts' names")
                break


def _claim(owners: dict[int, str], kind: str, number: int, name: str, path: KeyPath, errors: Errors) -> bool:
    if name in SYSTEM_ACCOUNTS:
        errors.add(path, f"{name} belongs to the system", "remove it")
    elif owners.setdefault(number, name) != name:
        errors.add(path, f"{kind} {number} is also that of {owners[number]}", f"give each its own {kind}")
    else:
        return True
    return False

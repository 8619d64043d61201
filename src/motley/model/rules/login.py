"""What users find on login nodes."""

from motley.model.errors import Errors
from motley.model.site import Site

SWITCHES = frozenset({"true", "false", "yes", "no", "on", "off", "none"})


def check(site: Site, errors: Errors) -> None:
    for name in (name for name in site.description.login.tools if name.lower() in SWITCHES):
        hint = "write [] for no tools, or remove the key for the usual ones"
        errors.add(("login", "tools"), f'"{name}" is not a tool', hint)
    _check_groups(site, errors)


def _check_groups(site: Site, errors: Errors) -> None:
    for profile in (each for each in site.profiles if not errors.is_damaged("groups", each.group_name)):
        at, alias = ("groups", profile.group_name), profile.group.alias
        if (limits := profile.settings.per_user) and not site.takes_logins(profile):
            problem = f'users do not log in to "{profile.group_name}"'
            errors.add(profile.origins["per_user"], problem, "set it on login nodes; Slurm limits jobs")
        elif limits and not (limits.cpus or limits.memory) and not errors.is_damaged("overrides"):
            errors.add(profile.origins["per_user"], "limits nothing", "give `cpus` or `memory`")
        if alias and not profile.has("login"):
            errors.add(
                (*at, "alias"), "is only for login nodes", "give the group the role login, or remove it"
            )
        elif alias and alias in site.hosts:
            errors.add((*at, "alias"), f"{alias} is one host's name", "give a name that leads to any of them")

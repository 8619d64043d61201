"""What logins and the firewall need of the rest of the site."""

from motley.model.errors import Errors
from motley.model.hostlist import brief
from motley.model.resolve import check_name
from motley.model.site import Site


def check(site: Site, errors: Errors) -> None:
    description, access = site.description, site.description.access
    if access.ports and not access.firewall and not errors.is_lost("access", "firewall"):
        errors.warn(("access", "ports"), "has no effect", "set `firewall: true`")
    for group in access.ports.keys() - description.groups.keys():
        if not errors.lost_in("groups"):
            check_name(group, ("groups",), description.groups, ("access", "ports", group), errors)
    for name in access.trusted:
        if isinstance(name, str) and not errors.lost_in("networks"):
            check_name(name, ("networks",), description.networks, ("access", "trusted"), errors)
    if access.firewall and not errors.lost_in("groups") and not errors.lost_in("networks"):
        damaged = {name for name in description.groups if errors.is_damaged("groups", name, "interfaces")}
        unplaced = [
            name
            for name, host in site.hosts.items()
            if host.profile.uses_slurm and not site.address(host) and host.profile.group_name not in damaged
        ]
        if unplaced:
            problem = f"it goes by the site's networks, and {brief(unplaced)} would be shut out"
            hint = (
                f'give them an interface on "{site.network}", or name the network that all share as `network`'
                if site.network
                else "give `networks`, and each group its `interfaces`"
            )
            errors.add(("access", "firewall"), problem, hint)
    if site.only_with_job and "cgroup" not in site.slurm_setting("TaskPlugin", "cgroup"):
        problem = "a login cannot join a job without task/cgroup"
        errors.add(("access", "only_with_job"), problem, "add it to `slurm.TaskPlugin`")

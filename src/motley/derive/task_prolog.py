"""Slurm's TaskProlog, and the networks from which it chooses those of a job."""

from motley.derive.access import cluster_sources
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.model.slurm_values import stated_value


def task_prolog(site: Site) -> str:
    """Motley's script, or empty if slurm.conf is not to name it."""
    path, stated = _path(site), site.description.slurm
    if stated_value(stated, "TaskProlog") == path:
        return path
    is_turned_off = any(key.lower() == "taskprolog" and not value for key, value in stated.items())
    # Every task fails on a node that lacks the script.
    has_other_nodes = site.takes_dynamic_nodes or any(
        profile.has("compute") and not profile.group.managed for profile in site.profiles
    )
    return "" if is_turned_off or has_other_nodes else path


def own_task_prolog(site: Site) -> str:
    """The site's, if Motley's runs it."""
    stated = stated_value(site.description.slurm, "TaskProlog")
    return stated if task_prolog(site) and stated != _path(site) else ""


def _path(site: Site) -> str:
    return f"{site.description.scheduler.conf_dir}/motley-task-prolog"


def job_networks(site: Site) -> list[dict[str, str]]:
    """The best first: the fabrics, and then Slurm's own network."""
    networks, found = site.description.networks, []
    alike = [hosts for profile, hosts in site.profiles.items() if profile.has("compute")]
    for name in sorted(networks, key=lambda name: (not networks[name].is_fabric, name != site.network)):
        if nodes := [host.name for hosts in alike if _carries_jobs(site, hosts[0], name) for host in hosts]:
            kind, subnet = networks[name].kind, str(networks[name].subnet)
            found.append({"name": name, "kind": kind, "subnet": subnet, "nodes": fold(nodes)})
    return found if task_prolog(site) else []


def _carries_jobs(site: Site, host: Host, name: str) -> bool:
    network, profile = site.description.networks[name], host.profile
    if name not in profile.group.network_of.values():
        return False
    if network.is_fabric or name == site.network:
        return True
    is_closed = (
        site.description.access.firewall
        and site.address(host)
        and not any(network.subnet.subnet_of(each) for each in cluster_sources(site))
    )
    return not is_closed and name != profile.settings.bmc.network


def first_use(site: Site) -> dict[str, str]:
    """The script, and the nodes that must have it before slurm.conf names it."""
    nodes = (host.name for host in site.with_role("compute") if host.profile.is_in_service)
    return {"path": task_prolog(site), "nodes": fold(nodes)}

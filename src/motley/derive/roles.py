"""Which Ansible roles a host gets."""

from motley.derive.access import needs_job
from motley.derive.backups import backed_up_parts
from motley.derive.fabric import managed_fabrics
from motley.derive.gpus import has_nvidia_role
from motley.derive.packages import has_sources
from motley.derive.portal import desktop_packages
from motley.derive.scheduling import runs_slurmdbd
from motley.derive.shares import mounts, servers
from motley.derive.software import tree_maker
from motley.derive.watching import is_watched, monitor
from motley.model.site import Host, Site


def holds_slurm_conf(site: Site, host: Host) -> bool:
    return host.profile.has("controller") or not site.is_configless


def ansible_roles(site: Site, host: Host) -> dict[str, bool]:
    """Every role, and whether this host gets it. Hosts outside Motley's care get none."""
    description, profile = site.description, host.profile
    users, settings = description.users, profile.settings
    is_server = host.name in servers(site)
    # slurmdbd looks up coordinators and admins on its own host.
    knows_users = profile.uses_slurm or is_server or runs_slurmdbd(site, host)
    wanted = {
        "repositories": has_sources(site, profile.os, site.arch(profile)),
        "names": description.names.managed,
        "firewall": description.access.firewall and not profile.has("lustre_server"),
        "provisioner": host is site.provisioner,
        "chrony": description.time.managed,
        "sssd": users.ldap and knows_users,
        "kernel": settings.pinned_kernel,
        "fabric": managed_fabrics(site, profile),
        "lustre_client": site.runs_lnet(profile),
        "lnet": site.runs_lnet(profile),
        "nfs_server": is_server,
        "mounts": mounts(site, host),
        "users": (users.local or users.groups) and knows_users,
        "slurm_build": description.scheduler.source and site.runs_slurm_packages(profile),
        "munge": profile.uses_slurm or profile.has("database"),
        "agent": profile.has("compute") or profile.has_nvidia_gpus or is_watched(site),
        "nvidia": has_nvidia_role(profile),
        "mariadb": runs_slurmdbd(site, host) and not description.accounting.server,
        "backup": backed_up_parts(site, host),
        "slurmdbd": runs_slurmdbd(site, host),
        "slurm": profile.uses_slurm,
        "slurmctld": profile.has("controller"),
        "policy": profile.has("controller"),
        "slurmd": profile.has("compute"),
        "adopt": needs_job(site, profile),
        "login": profile.has("login"),
        "torque": description.scheduler.torque and profile.uses_slurm,
        "apptainer": description.software and profile.runs_software,
        "modules": description.software and (profile.runs_software or tree_maker(site)[0] == host.name),
        "ganglia": host is monitor(site),
        "metrics": is_watched(site),
        "desktop": host.name in desktop_packages(site),
        "extras": settings.packages or settings.files,
        "portal": profile.has("portal"),
        "site_roles": settings.ansible_roles,
    }
    return {role: profile.group.managed and bool(is_wanted) for role, is_wanted in wanted.items()}

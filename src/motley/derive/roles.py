"""Which Ansible roles a host gets."""

from motley.derive.access import needs_job
from motley.derive.backups import backed_up_parts
from motley.derive.cluster_ssh import is_client
from motley.derive.directory import member_variables
from motley.derive.gpus import has_nvidia_role
from motley.derive.job_usage import has_job_usage
from motley.derive.monitoring import is_monitored, monitor
from motley.derive.names import full_name
from motley.derive.networks import managed_fabrics
from motley.derive.portal import app_nodes, desktop_packages
from motley.derive.repositories import has_sources
from motley.derive.scheduling import runs_slurmdbd
from motley.derive.shares import mounts, servers
from motley.derive.slurm_files import slurms_files
from motley.derive.software import tree_maker
from motley.derive.user_scratch import makes_scratch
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
    # Active Directory's admins can log in everywhere.
    knows_users |= bool(users.ad)
    has_usage = has_job_usage(site, host)
    wanted = {
        "repositories": has_sources(site, profile.os, site.arch(profile)),
        "names": description.names.managed,
        "ethernet": site.ethernet_of(profile.group),
        "firewall": description.access.firewall and not profile.has("lustre_server"),
        "provisioner": host is site.provisioner,
        "chrony": description.time.managed,
        "sssd": users.has_directory and knows_users,
        "kernel": settings.pinned_kernel,
        "fabric": managed_fabrics(site, profile),
        "lustre_client": site.runs_lnet(profile),
        "lnet": site.runs_lnet(profile),
        "nfs_server": is_server,
        "mounts": mounts(site, host),
        "users": (users.local or users.groups or users.has_directory) and knows_users,
        "cluster_ssh": is_client(site, profile) or profile.group.alias,
        "user_limits": settings.per_user,
        "scratch": settings.scratch,
        "user_scratch": makes_scratch(site, host),
        "slurm_build": description.scheduler.source and site.runs_slurm_packages(profile),
        "munge": profile.uses_slurm or profile.has("database"),
        "agent": profile.has("compute") or profile.has_nvidia_gpus or is_monitored(site) or has_usage,
        "task_prolog": profile.has("compute"),
        "nvidia": has_nvidia_role(profile),
        "amdgpu": profile.has_amd_gpus,
        "mail": description.mail and profile.has("controller"),
        "mariadb": runs_slurmdbd(site, host) and not description.accounting.server,
        "backup": backed_up_parts(site, host),
        "slurmdbd": runs_slurmdbd(site, host),
        "slurm": profile.uses_slurm,
        "slurmctld": profile.has("controller"),
        "policy": profile.has("controller"),
        "members": member_variables(site, host),
        "budgets": description.policy.budgets and any(map(profile.has, ("controller", "login", "portal"))),
        "slurmd": profile.has("compute"),
        "adopt": needs_job(site, profile),
        "login": profile.has("login"),
        "torque": description.scheduler.torque and profile.uses_slurm,
        "apptainer": description.software and profile.runs_software,
        "modules": description.software and (profile.runs_software or tree_maker(site)[0] == host.name),
        "ganglia": host is monitor(site),
        "metrics": is_monitored(site),
        "alerts": host in (site.alerts_host, site.alerts_watcher),
        "job_usage": has_usage,
        "desktop": host.name in desktop_packages(site),
        "web_app": host.name in app_nodes(site),
        "login_tools": description.login.tools and profile.has("login"),
        "extras": settings.packages or {*settings.files} - {*slurms_files(site, profile)},
        "portal": profile.has("portal"),
        "site_roles": settings.ansible_roles,
    }
    return {role: profile.group.managed and bool(is_wanted) for role, is_wanted in wanted.items()}


def left_to_site(site: Site, host: Host) -> dict[str, list[str]]:
    """What the site looks after itself on this host. It stays, even if Motley once put it there."""
    description, profile = site.description, host.profile
    accounting, software = description.accounting, description.software
    own_names = {host.name, full_name(site, host), *map(str, host.addresses.values())}
    keeps_accounting = host is site.database_host and not accounting.managed
    sql_server = accounting.server.host if accounting.server else ""
    roles = {
        "names": not description.names.managed,
        "chrony": not description.time.managed,
        "ethernet": not site.ethernet_of(profile.group)
        and any(
            not (network := description.networks[name]).managed and not network.is_fabric
            for name in profile.group.network_of.values()
        ),
        "fabric": site.fabrics_of(profile) and not managed_fabrics(site, profile),
        "slurmdbd": keeps_accounting,
        "mariadb": keeps_accounting
        or sql_server in own_names
        or (host is site.database_host and sql_server in ("localhost", "127.0.0.1")),
        "nfs_server": any(
            (share.source or "").partition(":")[0] in own_names for share in description.shares.values()
        ),
    }
    has_vendors_stack = site.fabrics_of(profile) and profile.settings.rdma.stack == "vendor"
    packages = {
        ("*slurm*", "sackd", "*pmix*"): not description.scheduler.install or keeps_accounting,
        ("apptainer",): software and software.apptainer.install == "none",
        # A vendor's packages take over these names.
        ("rdma-core", "*ibverbs*", "infiniband-diags", "opensm", "opa-*", "libpsm2*"): has_vendors_stack,
    }
    return {
        "roles": [role for role, is_left in roles.items() if is_left],
        "packages": [pattern for patterns, is_left in packages.items() if is_left for pattern in patterns],
    }

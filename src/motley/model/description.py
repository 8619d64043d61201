"""The top level of cluster.yml. Each key's docstring also goes into the JSON Schema and the reference."""

from functools import cached_property
from typing import Annotated, Literal

from motley.model import values as v
from motley.model.errors import KeyPath
from motley.model.keys.access import Access
from motley.model.keys.alerts import Alerts, Mail
from motley.model.keys.backups import Backup
from motley.model.keys.benchmarks import Benchmarks
from motley.model.keys.gpus import Nvidia
from motley.model.keys.lnet import Lnet
from motley.model.keys.login import Login, PerUser
from motley.model.keys.lustre import Lustre, LustreSoftware
from motley.model.keys.monitoring import Health, HealthLimits, Monitoring
from motley.model.keys.networks import Interface, Network, Rdma
from motley.model.keys.nodes import Hardware, Scratch
from motley.model.keys.policy import Accounting, Policy
from motley.model.keys.portal import Portal
from motley.model.keys.provisioning import Bmc, Install, Provisioning
from motley.model.keys.repositories import Repositories
from motley.model.keys.section import Section
from motley.model.keys.shares import Share
from motley.model.keys.slurm import NodeSet, Partition, Scheduler
from motley.model.keys.software import Software
from motley.model.keys.users import Users
from motley.model.slurm_values import stated_value

PLUGIN = "motley.hpc.cluster"
FORMAT = 1

RoleName = Literal[
    "controller",
    "login",
    "compute",
    "database",
    "monitor",
    "portal",
    "provisioner",
    "lnet_router",
    "lustre_server",
]


class SiteFile(Section):
    path: v.HostPath
    """Where the file goes on the host."""
    source: v.Text | None = None
    """A file in the site folder, copied byte for byte."""
    content: Annotated[str, v.SCALAR] | None = None
    """The file's text, in place of `source`. It is never evaluated as a template."""
    mode: v.Mode | None = None
    """Octal permissions. Default: 0644, without the rights of those who cannot read `source`."""
    owner: v.Account = "root"
    """The owning user."""
    group: v.Account = "root"
    """The owning group."""


class Additions(Section):
    packages: v.Words[v.Package] = ()
    """Further packages to install."""
    files: v.Several[SiteFile] = ()
    """Further files to put on the hosts."""
    ansible_roles: v.Words[v.Name] = ()
    """The site's own roles, from its roles/ folder. They run after Motley's."""


class Override(Additions, Hardware):
    """Also takes every key of a hardware entry, and `packages`, `files` and `ansible_roles`."""

    needs_value = ("offline",)

    hardware: v.Name | None = None
    """The name of an entry of `hardware`."""
    os: v.System | None = None
    """The OS of these hosts. Default: the top-level `os`."""
    offline: v.Reason | None = None
    """Why the host is out of service. Motley skips it, and drains it with this reason."""
    slurm: v.SlurmSettings = {}
    """Keys for the NodeName line of slurm.conf. Keys like NodeAddr take one value for each host."""
    gres: v.Several[v.SlurmSettings] = ()
    """Further gres.conf lines, like {Name: shard, Count: 8}. State their Gres under `slurm`."""
    kernel: v.Version | None = None
    """The Linux version of these hosts. Default: the top-level `kernel`."""
    pinned_kernel: v.KernelRelease | None = None
    """The kernel to install and boot, as `uname -r` prints it. `roll` makes the change."""
    rdma: Rdma = Rdma()
    """Overrides keys of the top-level `rdma` for these hosts."""
    lustre: LustreSoftware = LustreSoftware()
    """Overrides keys of the top-level `lustre`. On servers, `version` is the version that they run."""
    lnet: Lnet = Lnet()
    """LNet's routes and router settings, where the derived ones do not suit."""
    nvidia: Nvidia = Nvidia()
    """Overrides keys of the top-level `nvidia` for these hosts."""
    health: HealthLimits = HealthLimits()
    """Overrides keys of the top-level `health` for these hosts."""
    install: Install = Install()
    """Overrides keys of the top-level `install` for these hosts."""
    bmc: Bmc = Bmc()
    """Overrides keys of the top-level `bmc` for these hosts."""
    scratch: Scratch | None = None
    """The local disk that holds each job's own /tmp. Default: the disk of /var."""
    private_tmp: bool | None = None
    """False: on these nodes jobs share /tmp, in spite of `scheduler.private_tmp`."""
    per_user: PerUser | None = None
    """On login nodes: the most that a user gets outside jobs."""


class Group(Override):
    """Also takes every key of an override."""

    hosts: v.Hosts
    """A hostlist, or a list of them. Each host belongs to exactly one group."""
    roles: v.Words[v.Choice[RoleName]] = ()
    """controller, login, compute, database, monitor, portal, provisioner, lnet_router or lustre_server."""
    managed: bool = True
    """False: these hosts are part of the cluster, but Motley never connects to them."""
    interfaces: dict[v.Name, Interface] = {}
    """The hosts' interfaces, by network name. Without any, host names are resolved by DNS."""
    alias: v.Server | None = None
    """For login nodes: the name that leads to any of them. They then share one SSH host key."""

    @cached_property
    def network_of(self) -> dict[str, str]:
        """Each interface's network."""
        return {name: interface.network or name for name, interface in self.interfaces.items()}

    @cached_property
    def lnets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label for each in self.interfaces.values() for label in each.lnet))


class Ssh(Section):
    user: v.Account = "root"
    """The user that Motley logs in as. A user other than root needs sudo."""
    port: v.Port | None = None
    """The SSH port. Default: OpenSSH's."""
    key: v.Text | None = None
    """A private key file. Default: OpenSSH's keys and agent."""
    config: v.Text | None = None
    """An ssh_config file to use in place of the user's."""
    known_hosts: v.Text | None = None
    """A known_hosts file to use in place of the user's."""
    host_keys: v.Choice[Literal["known", "accept-new"]] = "known"
    """`accept-new` records a host's key on first contact. A changed key is always refused."""
    network: v.Name | None = None
    """The network to connect through. Default: the one that Slurm uses."""


class Secrets(Section):
    folder: v.Text = "secrets"
    """The folder of the encrypted secrets."""
    password_file: v.Text | None = None
    """The vault password, outside the site. Default: ~/.config/motley/NAME.vault-password."""


class Names(Section):
    managed: bool = True
    """False: host names and /etc/hosts are left to the site."""
    domain: v.Server | None = None
    """The DNS domain of the hosts."""
    extra: dict[v.Server, v.Address] = {}
    """Further names for /etc/hosts, with their addresses."""


class Time(Section):
    needs_value = ("servers",)

    managed: bool = True
    """False: the time service is left to the site."""
    servers: v.Words[v.Server] | None = None
    """The NTP servers that the controllers use; [] for none. Default: the distribution's pool."""


class Description(Additions):
    """A Slurm cluster, as Motley builds it."""

    plugin: v.Choice[Literal["motley.hpc.cluster"]]
    """Always motley.hpc.cluster: it makes this file an Ansible inventory."""
    format: v.Number = FORMAT
    """The version of this format."""
    name: Annotated[
        str,
        v.matching(v.CLUSTER_NAME, "a cluster name", "use up to 40 letters, digits and . _ - +"),
        v.SCALAR,
    ]
    """The cluster's name. Slurm uses it in lower case."""
    example: bool = False
    """True: the site can be checked and rendered, but Motley never connects to its hosts."""
    os: v.System
    """debian12, debian13, ubuntu24.04, rocky9, alma9, rhel9 or openeuler24.03."""
    include: v.Words[v.Text] = ()
    """Further files in the site's folder, whose keys are merged in."""
    kernel: v.Version | None = None
    """The Linux that hosts run, like 6.12, for `check` to compare with Lustre. Default: that of the OS."""
    networks: dict[v.Name, Network] = {}
    """The cluster's networks, by name."""
    network: v.Name | None = None
    """The network that Slurm and Ansible use. Default: the first."""
    hardware: dict[v.Name, Hardware] = {}
    """Node types, by name. The name becomes a Slurm feature."""
    groups: dict[v.Name, Group]
    """Groups of hosts with the same roles and settings, by name."""
    overrides: dict[str, Override] = {}
    """Exceptions, by hostlist. A later one wins; lists add up, except `gpus` and `gres`."""
    node_sets: dict[v.PartitionName, NodeSet] = {}
    """Slurm's NodeSets, by name."""
    partitions: dict[v.PartitionName, Partition] = {}
    """Slurm's partitions, by name. Default: one partition, `main`, with every compute node."""
    slurm: v.SlurmSettings = {}
    """Keys for slurm.conf."""
    scheduler: Scheduler = Scheduler()
    """How Slurm is installed and extended."""
    accounting: Accounting = Accounting()
    """Settings for slurmdbd, which runs on the host with the role database."""
    policy: Policy = Policy()
    """Accounts, QOS, priority, preemption, licences and reservations."""
    access: Access = Access()
    """Logins to nodes, the firewall, and tokens."""
    backup: Backup = Backup()
    """Encrypted backups of the queue, the database and the keys. Default: daily."""
    ssh: Ssh = Ssh()
    """How hosts are reached. Files are relative to the site folder."""
    secrets: Secrets = Secrets()
    """Where secrets are kept."""
    names: Names = Names()
    """Host names and /etc/hosts."""
    time: Time = Time()
    """Time sync, with chrony."""
    users: Users = Users()
    """Local users, and Active Directory or LDAP. Without it, users are left to the site."""
    login: Login = Login()
    """What users find on login nodes."""
    shares: dict[v.Name, Share] = {}
    """Shared folders, by name."""
    repositories: Repositories = Repositories()
    """Where hosts get packages. Default: the repositories that they have already."""
    lustre: Lustre | None = None
    """File systems, and the client that mounts them."""
    rdma: Rdma = Rdma()
    """The RDMA stack of hosts on InfiniBand or Omni-Path."""
    software: Software | None = None
    """Modules: application images, ready environments and oneAPI."""
    benchmarks: Benchmarks = Benchmarks()
    """How `bench.hpl`, `bench.app` and `tune` run their jobs."""
    nvidia: Nvidia = Nvidia()
    """The driver and toolkit of hosts with GPUs."""
    monitoring: Monitoring = Monitoring()
    """Ganglia and Prometheus."""
    mail: Mail | None = None
    """The server that takes mail about jobs, budgets and faults. Default: no mail is sent."""
    alerts: Alerts | None = None
    """Where faults are reported. Default: nowhere."""
    health: Health = Health()
    """The health check that Slurm runs on each node."""
    portal: Portal = Portal()
    """The web portal, which runs on login nodes with the role portal."""
    provisioning: Provisioning | None = None
    """Network install, served by the host with the role provisioner, or else by the first controller."""
    install: Install = Install()
    """What `provision` installs on a blank machine. `render` also writes it as cloud-init files."""
    bmc: Bmc = Bmc()
    """How `power` and `provision` reach the machines' BMCs."""

    @property
    def layers(self) -> list[tuple[KeyPath, Override]]:
        """Every group and override, with its path."""
        sections = {"groups": self.groups.items(), "overrides": self.overrides.items()}
        return [((section, name), each) for section, entries in sections.items() for name, each in entries]

    @property
    def has_dynamic_nodes(self) -> bool:
        return bool(stated_value(self.slurm, "MaxNodeCount"))

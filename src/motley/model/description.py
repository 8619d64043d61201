"""The keys of cluster.yml. Each docstring also serves the JSON Schema and the reference page."""

from functools import cached_property
from typing import Annotated, Literal

from motley.model import values as v
from motley.model.keys.access import Access
from motley.model.keys.backups import Backup
from motley.model.keys.benchmarks import Benchmarks
from motley.model.keys.gpus import Nvidia
from motley.model.keys.lnet import Lnet
from motley.model.keys.lustre import Lustre, LustreSoftware
from motley.model.keys.monitoring import Health, HealthLimits, Monitoring
from motley.model.keys.networks import Interface, Network, Rdma
from motley.model.keys.nodes import Hardware
from motley.model.keys.policy import Accounting, Policy
from motley.model.keys.portal import Portal
from motley.model.keys.provisioning import Bmc, Install, Provisioning
from motley.model.keys.repositories import Repositories
from motley.model.keys.section import Section
from motley.model.keys.shares import Share
from motley.model.keys.slurm import NodeSet, Partition, Scheduler
from motley.model.keys.software import Software
from motley.model.keys.users import Users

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
PolicyName = Literal["known", "accept-new"]
Role = Annotated[RoleName, v.OneOf(RoleName)]
HostKeyPolicy = Annotated[PolicyName, v.OneOf(PolicyName)]


class SiteFile(Section):
    path: v.HostPath
    """Where the file goes on the host."""
    source: v.Text | None = None
    """A file in the site folder, copied byte for byte."""
    content: Annotated[str, v.SCALAR] | None = None
    """The text itself, in place of `source`. It is never evaluated."""
    mode: v.Mode | None = None
    """Octal permissions. Default: 0644, but closed to the group or to others if `source` is."""
    owner: v.Account = "root"
    """The owning user."""
    group: v.Account = "root"
    """The owning group."""


class Additions(Section):
    packages: v.Words[v.Package] = ()
    """The site's own packages."""
    files: v.Several[SiteFile] = ()
    """The site's own files."""
    ansible_roles: v.Words[v.Name] = ()
    """The site's own roles, from its roles/ folder. They run after Motley's."""


class Override(Additions, Hardware):
    """Also takes every key of a hardware entry, and `packages`, `files` and `ansible_roles`."""

    needs_value = ("offline",)

    hardware: v.Name | None = None
    """An entry of `hardware`."""
    os: v.System | None = None
    """Default: the site's."""
    offline: v.Reason | None = None
    """Why the host is out of service. It is skipped, and drained with this reason."""
    slurm: v.SlurmSettings = {}
    """Keys for the NodeName line of slurm.conf. NodeAddr and its like take a value for each host."""
    gres: v.Several[v.SlurmSettings] = ()
    """Lines for gres.conf beside those of `gpus`, like {Name: shard, Count: 8}. `slurm` states their Gres."""
    kernel: v.Version | None = None
    """Default: the site's."""
    pinned_kernel: v.KernelRelease | None = None
    """The kernel to install and boot, as `uname -r` prints it. `roll` makes the change."""
    rdma: Rdma = Rdma()
    """Where it differs from the site's."""
    lustre: LustreSoftware = LustreSoftware()
    """Where it differs from the site's. On servers, `version` is theirs."""
    lnet: Lnet = Lnet()
    """What LNet is told beyond the derived."""
    nvidia: Nvidia = Nvidia()
    """Where it differs from the site's."""
    health: HealthLimits = HealthLimits()
    """Where it differs from the site's."""
    install: Install = Install()
    """Where it differs from the site's."""
    bmc: Bmc = Bmc()
    """Where it differs from the site's."""


class Group(Override):
    """Also takes every key of an override."""

    hosts: v.Hosts
    """A hostlist, or a list of them. A host is in one group."""
    roles: v.Words[Role] = ()
    """controller, login, compute, database, monitor, portal, provisioner, lnet_router or lustre_server."""
    managed: bool = True
    """False: Motley knows these hosts, and never connects to them."""
    interfaces: dict[v.Name, Interface] = {}
    """By the name of the network. Without them names come from DNS."""

    @cached_property
    def network_of(self) -> dict[str, str]:
        """By interface."""
        return {name: interface.network or name for name, interface in self.interfaces.items()}

    @cached_property
    def lnets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label for each in self.interfaces.values() for label in each.lnet))


class Ssh(Section):
    user: v.Account = "root"
    """Any other user needs sudo without a password."""
    port: v.Port | None = None
    """Default: OpenSSH's."""
    key: v.Text | None = None
    """A private key file. Default: OpenSSH's keys and agent."""
    config: v.Text | None = None
    """An ssh_config file to use in place of the user's."""
    known_hosts: v.Text | None = None
    """A known_hosts file to use in place of the user's."""
    host_keys: HostKeyPolicy = "known"
    """`accept-new` records a host's key on first contact. A changed key is always refused."""
    network: v.Name | None = None
    """The network to connect through. Default: the one that Slurm uses."""


class Secrets(Section):
    folder: v.Text = "secrets"
    """Holds the encrypted secrets."""
    password_file: v.Text | None = None
    """Outside the site. Default: ~/.config/motley/NAME.vault-password."""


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
    """What the controllers follow; [] for nothing. Default: the distribution's pool."""


class Description(Additions):
    """A Slurm cluster, as Motley builds it."""

    plugin: Annotated[str, v.choice([PLUGIN]), v.schema("string", const=PLUGIN)]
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
    """True: can be checked and rendered, and is never connected to."""
    os: v.System
    """debian12, debian13, ubuntu24.04, rocky9, alma9, rhel9 or openeuler24.03."""
    kernel: v.Version | None = None
    """The Linux that hosts run, like 6.12, for `check` to compare with Lustre. Default: that of the OS."""
    networks: dict[v.Name, Network] = {}
    """By name."""
    network: v.Name | None = None
    """The network that Slurm and Ansible use. Default: the first."""
    hardware: dict[v.Name, Hardware] = {}
    """Kinds of machine, by name. The name becomes a Slurm feature."""
    groups: dict[v.Name, Group]
    """What the hosts are, by name."""
    overrides: dict[str, Override] = {}
    """Exceptions, by hostlist. A later one wins; lists add up, except `gpus` and `gres`."""
    node_sets: dict[v.PartitionName, NodeSet] = {}
    """Slurm's NodeSets, by name."""
    partitions: dict[v.PartitionName, Partition] = {}
    """How the nodes are offered, by name. Default: one partition, `main`, of all."""
    slurm: v.SlurmSettings = {}
    """Keys for slurm.conf."""
    scheduler: Scheduler = Scheduler()
    """How Slurm is installed and extended."""
    accounting: Accounting = Accounting()
    """slurmdbd, which runs where a host has the role database."""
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
    """Without it, users are left to the site."""
    shares: dict[v.Name, Share] = {}
    """Shared folders, by name."""
    repositories: Repositories = Repositories()
    """Where hosts get packages. Default: as they are set up."""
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
    health: Health = Health()
    """The check that Slurm runs on each node."""
    portal: Portal = Portal()
    """The web portal, which runs where a login node has the role portal."""
    provisioning: Provisioning | None = None
    """Network install, served by the host with the role provisioner, or else by the first controller."""
    install: Install = Install()
    """What `provision` puts on a blank machine, and `render` into cloud-init's files."""
    bmc: Bmc = Bmc()
    """How `power` and `provision` reach the machines' BMCs."""

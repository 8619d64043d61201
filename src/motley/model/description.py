"""The keys of cluster.yml. Each docstring also serves the JSON Schema and the reference page."""

from functools import cached_property
from typing import Annotated, Literal

from motley.model import values as v
from motley.model.hostlist import Hostlist
from motley.model.keys.access import Access
from motley.model.keys.backups import Backup
from motley.model.keys.benchmarks import Benchmarks
from motley.model.keys.hardware import Hardware, Nvidia
from motley.model.keys.lustre import Lnet, Lustre, LustreSoftware
from motley.model.keys.monitoring import Health, HealthLimits, Monitoring
from motley.model.keys.networks import Interface, Network, Rdma
from motley.model.keys.policy import Accounting, Policy, PreemptMode
from motley.model.keys.portal import Portal
from motley.model.keys.provisioning import Bmc, Install, Provisioning
from motley.model.keys.repositories import Repositories
from motley.model.keys.section import Section
from motley.model.keys.software import Software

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
SlurmUser = Literal["slurm", "root"]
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


class NodeSet(Section):
    hosts: v.Hosts = Hostlist()
    """Its compute nodes."""
    feature: v.Text | None = None
    """Also every node that has this feature, among them those that join later."""


class Partition(Section):
    needs_value = ("groups", "hosts", "node_sets")

    groups: v.Words[v.Name] = ()
    """Groups whose hosts it offers."""
    hosts: v.Hosts = Hostlist()
    """Further hosts. With none of `groups`, `hosts` and `node_sets`, it offers every compute node."""
    node_sets: v.Words[v.PartitionName] = ()
    """Entries of `node_sets` whose nodes it offers."""
    exclude: v.Hosts = Hostlist()
    """Hosts or groups to leave out."""
    default: bool = False
    """Takes the jobs that name no partition. Default: the first that does not say false."""
    max_time: v.Duration | None = None
    """Like 7d, 4h, 12:00:00, 7-00:00:00 or unlimited. A bare number is minutes."""
    default_time: v.Duration | None = None
    """The limit of a job that gives none."""
    exclusive: bool = False
    """Each job gets whole nodes."""
    tier: v.Count | None = None
    """Its jobs start before those of a lower tier, and with `policy.preemption` push them out. Default: 1."""
    when_preempted: PreemptMode | None = None
    """requeue, suspend, cancel, or off for never. Default: `policy.preemption.mode`."""
    slurm: v.SlurmSettings = {}
    """Keys for the PartitionName line of slurm.conf."""

    @property
    def takes_all(self) -> bool:
        return self.model_fields_set.isdisjoint(self.needs_value)


class Scheduler(Section):
    install: bool = True
    """False: the site installs Slurm itself, and gives `version`."""
    version: v.SlurmVersion | None = None
    """Default: what the OS packages. Another comes from `source` or `repositories.extra`; `roll` upgrades."""
    source: v.Text | None = None
    """SchedMD's archive of `version`, as a file or a URL. Compiled once for each OS and architecture."""
    sha256: v.Sha256 | None = None
    """Its checksum."""
    openhpc: bool = False
    """True: OpenHPC's packages of `version`, from `repositories.extra`."""
    prefix: v.HostPath = "/usr"
    """Holds bin/ and sbin/ of a Slurm that the site installs."""
    conf_dir: v.HostPath = "/etc/slurm"
    """Holds slurm.conf. Must be local to each host."""
    state_dir: v.HostPath = "/var/lib/slurm/slurmctld"
    """StateSaveLocation: a folder of its own. Two controllers must share it, and neither serve it."""
    uid: v.Id = 64030
    """The uid and gid of the slurm user."""
    user: Annotated[SlurmUser, v.OneOf(SlurmUser)] = "slurm"
    """Whom slurmctld runs as: slurm, or root for a cluster that has always done so."""
    controller_addresses: dict[v.Name, v.Server] = {}
    """By controller: the name or address at which Slurm reaches it. Default: its address on `network`."""
    default_partition: bool = True
    """False: a job must name its partition, and a site without `partitions` has none."""
    one_architecture: bool = True
    """False: in a mixed partition, a job may get nodes of both architectures."""
    configless: bool | None = None
    """Nodes fetch their settings from the controller. Default: true from Slurm 23.11 on."""
    prologs: v.Words[v.Text] = ()
    """Scripts in the site folder, run in this order as root on a job's nodes before it."""
    epilogs: v.Words[v.Text] = ()
    """The same, after the job. All run, and the node is drained if one fails."""
    submit_filter: v.Text | None = None
    """A job_submit Lua script in the site folder. It runs before Motley's."""
    cgroup: v.SlurmSettings = {}
    """Keys for cgroup.conf."""
    gres: v.Several[v.SlurmSettings] = ()
    """Lines of gres.conf that hold on every node, also on dynamic ones: {AutoDetect: nvml}."""
    power_actions: dict[v.Name, v.SlurmSettings] = {}
    """By name, the keys of a PowerAction line."""
    torque: bool = False
    """True: qsub, qstat and qdel work, on old PBS scripts too."""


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


class User(Section):
    uid: v.Id
    """The same on every host."""
    name: v.FullName = ""
    """The person's name."""
    group: v.Account | None = None
    """The primary group, from `users.groups`. Default: one named after the user, with gid = uid."""
    groups: v.Words[v.Account] = ()
    """Further groups, from `users.groups`."""
    home: v.HostPath | None = None
    """Default: /home/NAME."""
    shell: v.HostPath = "/bin/bash"
    """The login shell."""
    keys: v.Several[v.PublicKey] = ()
    """SSH public keys, valid beside the user's own authorized_keys."""


class UserGroup(Section):
    gid: v.Id
    """The same on every host."""


class Ldap(Section):
    uri: v.Words[v.LdapUrl]
    """One or more servers. ldap:// uses StartTLS."""
    base: v.Text
    """The search base."""
    bind_dn: v.Text | None = None
    """Its password is the secret ldap_bind_password. Default: bind anonymously."""
    ca_file: v.Text | None = None
    """The CA certificate, in the site folder. Default: the system's."""
    options: dict[v.SettingKey, Annotated[v.Text, v.schema("string", "number", "boolean")]] = {}
    """Keys for the domain section of sssd.conf."""


class Users(Section):
    local: dict[v.Account, User] = {}
    """Accounts made on every host."""
    groups: dict[v.Account, UserGroup] = {}
    """Unix groups made on every host."""
    create_homes: bool = True
    """False: home folders are left to the site."""
    ldap: Ldap | None = None
    """The site's directory, through sssd."""


class Share(Section):
    needs_value = ("clients",)

    path: v.HostPath
    """Where it is mounted."""
    server: v.Name | None = None
    """A host of this site, which Motley makes an NFS server."""
    export: v.HostPath | None = None
    """The folder on `server`. Default: `path`."""
    export_options: v.Options = "rw,sync,root_squash,no_subtree_check"
    """As in exports(5)."""
    source: v.MountSource | None = None
    """In place of `server`: what the site serves itself, like nas:/export/home."""
    type: v.Name = "nfs"
    """The file system type of `source`."""
    options: v.Options = "defaults"
    """Mount options. nosuid and nodev are added, unless they have `suid` or `dev`."""
    clients: v.Words[v.Name] | None = None
    """Groups that mount it. Default: controllers, login and compute nodes."""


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

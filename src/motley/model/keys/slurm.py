"""Partitions, node sets, and how Slurm is installed."""

from typing import Annotated, Literal

from motley.model import values as v
from motley.model.hostlist import Hostlist
from motley.model.keys.policy import Label
from motley.model.keys.scheduling import PreemptMode
from motley.model.keys.section import Section


class NodeSet(Section):
    hosts: v.Hosts = Hostlist()
    """The compute nodes in the set."""
    feature: v.Text | None = None
    """Adds every node that has this feature, including dynamic nodes that join later."""


Weight = Annotated[
    str, v.matching(r"[0-9]{1,6}(\.[0-9]{1,6})?", "a weight", "write it like 1 or 0.25"), v.SCALAR
]


class Billing(Section):
    cpu: Weight = "1"
    """The weight of a CPU."""
    memory: Weight | None = None
    """The weight of a GiB of memory."""
    gpu: Weight | None = None
    """The weight of a GPU."""


class Partition(Section):
    needs_value = ("groups", "hosts", "node_sets", "accounts")

    groups: v.Words[v.Name] = ()
    """Groups whose hosts are in the partition."""
    hosts: v.Hosts = Hostlist()
    """Further hosts. Without `groups`, `hosts` and `node_sets`, the partition has every compute node."""
    node_sets: v.Words[v.PartitionName] = ()
    """Entries of `node_sets` whose nodes are in the partition."""
    exclude: v.Hosts = Hostlist()
    """Hosts or groups to leave out."""
    default: bool = False
    """True: jobs that name no partition go here. Default: the first partition that does not say false."""
    max_time: v.Duration | None = None
    """The longest time limit, like 7d, 4h, 12:00:00, 7-00:00:00 or unlimited. A bare number is minutes."""
    default_time: v.Duration | None = None
    """The time limit of a job that gives none."""
    exclusive: bool = False
    """True: each job gets whole nodes."""
    tier: v.Count | None = None
    """Jobs of a higher tier start first, and with `policy.preemption` preempt lower ones. Default: 1."""
    when_preempted: PreemptMode | None = None
    """requeue, suspend, cancel, or off for never. Default: `policy.preemption.mode`."""
    accounts: v.Words[Label] = ()
    """Only these accounts and their sub-accounts may use it. Default: all."""
    qos: Label | None = None
    """A QOS of `policy.qos`, whose limits and UsageFactor apply to every job here."""
    billing: Billing | None = None
    """How much each resource of a job counts towards fair share. Default: only CPUs count."""
    slurm: v.SlurmSettings = {}
    """Keys for the PartitionName line of slurm.conf."""

    @property
    def takes_all(self) -> bool:
        return self.model_fields_set.isdisjoint(("groups", "hosts", "node_sets"))


class Scheduler(Section):
    install: bool = True
    """False: the site installs Slurm itself, and gives `version`."""
    version: v.SlurmVersion | None = None
    """Default: the OS's Slurm. Another comes from `source` or `repositories.extra`; `roll` upgrades."""
    source: v.Text | None = None
    """SchedMD's archive of `version`, as a file or a URL. Compiled once for each OS and architecture."""
    sha256: v.Sha256 | None = None
    """The checksum of `source`."""
    openhpc: bool = False
    """True: install OpenHPC's packages of `version`, from `repositories.extra`."""
    prefix: v.HostPath = "/usr"
    """With `install: false`: the folder that has Slurm's bin/ and sbin/."""
    conf_dir: v.HostPath = "/etc/slurm"
    """The folder of slurm.conf. It must be local to each host."""
    state_dir: v.HostPath = "/var/lib/slurm/slurmctld"
    """StateSaveLocation: a folder of its own. Two controllers need it on a share that neither serves."""
    uid: v.Id = 64030
    """The uid and gid of the slurm user."""
    user: v.Choice[Literal["slurm", "root"]] = "slurm"
    """The user that slurmctld runs as: slurm, or root for a cluster that already runs it so."""
    controller_addresses: dict[v.Name, v.Server] = {}
    """By controller: the name or address at which Slurm reaches it. Default: its address on `network`."""
    default_partition: bool = True
    """False: a job must name its partition, and a site without `partitions` has none."""
    one_architecture: bool = True
    """False: in a mixed partition, a job may get nodes of both architectures."""
    configless: bool | None = None
    """True: nodes fetch slurm.conf from the controller. Default: true from Slurm 23.11 on."""
    prologs: v.Words[v.Text] = ()
    """Scripts in the site folder. They run in this order, as root, on a job's nodes before it starts."""
    epilogs: v.Words[v.Text] = ()
    """Like `prologs`, but after the job. All of them run, and the node is drained if one fails."""
    submit_filter: v.Text | None = None
    """A job_submit Lua script in the site folder. It runs before Motley's."""
    cgroup: v.SlurmSettings = {}
    """Keys for cgroup.conf."""
    gres: v.Several[v.SlurmSettings] = ()
    """Lines of gres.conf for every node, including dynamic ones, like {AutoDetect: nvml}."""
    power_actions: dict[v.Name, v.SlurmSettings] = {}
    """The keys of each PowerAction line of slurm.conf, by its name."""
    private_tmp: bool = False
    """True: each job has its own /tmp and /dev/shm, which are deleted when it ends."""
    torque: bool = False
    """True: qsub, qstat and qdel work, on old PBS scripts too."""

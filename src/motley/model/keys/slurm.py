"""Partitions, node sets, and how Slurm is installed."""

from typing import Annotated, Literal

from motley.model import values as v
from motley.model.hostlist import Hostlist
from motley.model.keys.scheduling import PreemptMode
from motley.model.keys.section import Section

SlurmUser = Literal["slurm", "root"]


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

"""The keys that Slurm's parser takes, in each release from 22.05 to 26.05."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from motley.model.units import OLDEST_SLURM, SlurmVersion

NEWEST_KNOWN = SlurmVersion(26, 5)
NEVER = SlurmVersion(99, 99)
# NAME[:KIND][+FIRST][~RETIRED][-END]
ENTRY = re.compile(r"([\w/=]+)(?::(\w+))?(?:\+([\d.]+))?(?:~([\d.]+))?(?:-([\d.]+))?")


@dataclass(frozen=True)
class Term:
    """A key, or a word of a value."""

    name: str
    # The bits of a number, or flag, time, or path. Empty for any text.
    kind: str
    first: SlurmVersion
    # From this release on, Slurm ignores it or warns that it is deprecated.
    retired: SlurmVersion
    # From this release on, Slurm does not start with it.
    end: SlurmVersion

    def is_in(self, version: SlurmVersion) -> bool:
        return self.first <= version < self.end

    def absence(self, version: SlurmVersion) -> str:
        if version < self.first:
            return f"came with Slurm {self.first}, and the site has {version}"
        return f"is gone from Slurm {version}"


class Vocabulary(NamedTuple):
    known: dict[str, Term]
    # The keys that Motley must set itself, each with the key of cluster.yml that controls it.
    own: dict[str, str]

    def names(self, version: SlurmVersion) -> list[str]:
        return [term.name for term in self.known.values() if term.is_in(version)]


def terms(text: str) -> dict[str, Term]:
    """Parses a list of entries. The result is by lower-case name, as Slurm ignores letter case."""

    def release(written: str | None, default: SlurmVersion) -> SlurmVersion:
        return SlurmVersion(*map(int, written.split("."))) if written else default

    return {
        name.lower(): Term(
            name, kind, release(first, OLDEST_SLURM), release(retired, NEVER), release(end, NEVER)
        )
        for name, kind, first, retired, end in ENTRY.findall(text)
    }


CLUSTER_KEYS = terms("""
    AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost AccountingStorageHost
    AccountingStorageParameters AccountingStoragePass AccountingStoragePort:16 AccountingStorageTRES
    AccountingStorageType AccountingStorageUser~25.11 AccountingStoreFlags AcctGatherEnergyType
    AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType AcctGatherNodeFreq:16
    AcctGatherProfileType AllowSpecResourcesUsage:flag AuthAltParameters AuthAltTypes AuthInfo AuthType
    BatchStartTimeout:16 BcastExclude BcastParameters BurstBufferParameters BurstBufferType
    CertgenParameters+25.05 CertgenType+25.05 CertmgrParameters+24.11 CertmgrType+24.11
    CliFilterParameters+25.11 CliFilterPlugins ClusterName CommunicationParameters CompleteWait:16
    CoreSpecPlugin~24.05 CpuFreqDef CpuFreqGovernors CredType CryptoType DataParserParameters+24.11 DebugFlags
    DefCpuPerGPU:64 DefMemPerCPU:64 DefMemPerGPU:64 DefMemPerNode:64 DependencyParameters DisableRootJobs:flag
    DownNodes EioTimeout:16 EnforcePartLimits EpilogMsgTime:32 EpilogSlurmctld:path EpilogTimeout:16+25.05
    ExtSensorsFreq:16~24.05 ExtSensorsType~24.05 FairShareDampeningFactor:16 FederationParameters
    FirstJobId:32 GetEnvTimeout:16~25.05 GpuFreqDef GresTypes GroupUpdateForce:16 GroupUpdateTime:16
    HashPlugin+24.05 HealthCheckInterval:16 HealthCheckNodeState HealthCheckProgram
    HealthCheckTimeout:16+26.05 HttpParserType+25.11 InactiveLimit:16 InteractiveStepOptions
    JobAcctGatherFrequency JobAcctGatherParams JobAcctGatherType JobCompHost JobCompLoc JobCompParams
    JobCompPass JobCompPassScript+25.11 JobCompPort:32 JobCompType JobCompUser JobContainerType~25.11
    JobCredentialPrivateKey~23.11 JobCredentialPublicCertificate~23.11 JobFileAppend:16 JobRequeue:16
    JobSubmitPlugins KeepAliveTime:32 KillOnBadExit:16 KillWait:16 LaunchParameters LaunchType~23.02
    LicenseParameters+26.05 Licenses LogTimeFormat MailDomain MailProg MaxArraySize:32
    MaxBatchRequeue:32+23.02 MaxDBDMsgs:32 MaxJobCount:32 MaxJobId:32 MaxMemPerCPU:64 MaxMemPerNode:64
    MaxNodeCount:32 MaxStepCount:32 MaxTasksPerNode:16 MCSParameters MCSPlugin MessageTimeout:16
    MetricsAuthUsers+26.05 MetricsParameters+26.05 MetricsType+25.11 MinJobAge:32 MpiDefault MpiParams
    NamespaceType+25.11 NodeFeaturesPlugins OverTimeLimit:16 PluginDir PlugStackConfig PowerParameters~24.05
    PowerPlugin~24.05 PreemptExemptTime:time PreemptMode PreemptParameters+23.02 PreemptType PrEpParameters
    PrEpPlugins PriorityCalcPeriod:time PriorityDecayHalfLife:time PriorityFavorSmall:flag PriorityFlags
    PriorityMaxAge:time PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType
    PriorityUsageResetPeriod PriorityWeightAge:32 PriorityWeightAssoc:32 PriorityWeightFairshare:32
    PriorityWeightJobSize:32 PriorityWeightPartition:32 PriorityWeightQOS:32 PriorityWeightTRES PrivateData
    ProctrackType PrologEpilogTimeout:16 PrologFlags PrologSlurmctld:path PrologTimeout:16+25.05
    PropagatePrioProcess:16 PropagateResourceLimits PropagateResourceLimitsExcept RebootProgram ReconfigFlags
    RequeueExit RequeueExitHold ResumeFailProgram ResumeProgram ResumeRate:16 ResumeTimeout:16 ResvEpilog
    ResvOverRun:16 ResvProlog ReturnToService:16 RoutePlugin~23.11 SbcastParameters SchedulerParameters
    SchedulerTimeSlice:16 SchedulerType ScronParameters SelectType SelectTypeParameters SlurmctldAddr
    SlurmctldDebug SlurmctldHttpAuthParameters+26.05 SlurmctldLogFile SlurmctldParameters SlurmctldPidFile
    SlurmctldPlugstack-23.02 SlurmctldPort SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug
    SlurmctldTimeout:16 SlurmdDebug SlurmdHttpAuthParameters+26.05 SlurmdLogFile SlurmdParameters
    SlurmdPidFile SlurmdPort:16 SlurmdSpoolDir SlurmdSyslogDebug SlurmdTimeout:16 SlurmdUser
    SlurmSchedLogFile:path SlurmSchedLogLevel:16 SrunEpilog SrunPortRange SrunProlog SuspendExcNodes
    SuspendExcParts SuspendExcStates+23.02 SuspendProgram SuspendRate:16 SuspendTime SuspendTimeout:16
    SwitchParameters SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog TCPTimeout:16
    TLSParameters+24.05 TLSType+24.05 TmpFS TopologyParam TopologyPlugin TrackWCKey:flag TreeWidth:16
    UnkillableStepProgram UnkillableStepTimeout:16 UrlParserType+25.11 UsePAM:flag VSizeFactor:16 WaitTime:16
    X11Parameters

    AccountingStorageLoc-22.05 AccountingStoreJobComment-22.05 CacheGroups-22.05 CheckpointType-22.05
    ChosLoc-22.05 DefaultStorageHost-22.05 DefaultStorageLoc-22.05 DefaultStoragePass-22.05
    DefaultStoragePort-22.05 DefaultStorageType-22.05 DefaultStorageUser-22.05 FastSchedule-22.05
    JobCheckpointDir-22.05 Layouts-22.05 MemLimitEnforce-22.05 MsgAggregationParams-22.05
    SallocDefaultCommand-22.05 SchedulerAuth~22.05-24.05 SchedulerPort-22.05 SchedulerRootFilter-22.05
""")
NODE_KEYS = terms("""
    BcastAddr Boards:16 CoreSpecCount:16 CoresPerSocket:16 CpuBind CPUs:16 CpuSpecList Features Gres
    GresConf+25.11 MemSpecLimit:64 NodeAddr NodeHostname Parameters+25.11 Port Procs:16 RealMemory:64 Reason
    RestrictedCoresPerGPU:16+24.05 Sockets:16 SocketsPerBoard:16 State SuspendTime+26.05 ThreadsPerCore:16
    TmpDisk:32 Topology+25.05 TRESWeights Weight:32
""")
PARTITION_KEYS = terms("""
    AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DefaultTime:time DefCpuPerGPU:64
    DefMemPerCPU:64 DefMemPerGPU:64 DefMemPerNode:64 DenyAccounts DenyQos DisableRootJobs:flag Exclusive+26.05
    ExclusiveTopo:flag+24.05~26.05 ExclusiveUser:flag~26.05 GraceTime:32 Hidden:flag LLN:flag
    MaxCPUsPerNode:32 MaxCPUsPerSocket:32+23.02 MaxMemPerCPU:64 MaxMemPerNode:64 MaxNodes:32 MaxTime:time
    MinNodes:32 OverSubscribe OverTimeLimit PowerDownOnIdle:flag+23.02 PreemptMode Priority:16
    PriorityJobFactor:16 PriorityTier:16 QOS ReqResv:flag ResumeTimeout:16 RootOnly:flag SelectTypeParameters
    Shared State SuspendTime SuspendTimeout:16 Topology+25.05 TRESBillingWeights
""")
POWER_ACTION_KEYS = terms("Location+26.05 Program+26.05")
GRES_KEYS = terms("AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name Type")
CGROUP_KEYS = terms("""
    AllowedDevicesFile~22.05 AllowedKmemSpace-23.11 AllowedRAMSpace AllowedSwapSpace CgroupAutomount~23.11
    CgroupJobIdPaths:flag+26.05 CgroupMountpoint CgroupPlugin CgroupReleaseAgentDir-22.05 CgroupSlice+25.11
    ConstrainCores:flag ConstrainDevices:flag ConstrainKmemSpace:flag-23.11 ConstrainRAMSpace:flag
    ConstrainSwapSpace:flag EnableControllers:flag+23.02 EnableExtraControllers+25.05 IgnoreSystemd:flag
    IgnoreSystemdOnFailure:flag MaxKmemPercent-23.11 MaxRAMPercent MaxSwapPercent MemoryLimitEnforcement:flag
    MemoryLimitThreshold MemorySwappiness:64 MinKmemSpace-23.11 MinRAMSpace:64
    SignalChildrenProcesses:flag+23.11 SystemdTimeout:64+24.05 TaskAffinity-22.05
""")
DATABASE_KEYS = terms("""
    AllowNoDefAcct AllResourcesAbsolute+23.02 ArchiveDir ArchiveEvents ArchiveJobEnv+26.05 ArchiveJobs
    ArchiveJobScript+26.05 ArchiveResvs ArchiveScript ArchiveSteps ArchiveSuspend ArchiveTXN ArchiveUsage
    AuthAltParameters AuthAltTypes AuthInfo AuthType CommitDelay CommunicationParameters DbdAddr DbdBackupHost
    DbdHost DbdPort DebugFlags DebugLevel DebugLevelSyslog DefaultQOS DisableArchiveCommands+25.11
    DisableCoordDBD+24.05 DisableRollups+26.05 HashPlugin+24.05 JobPurge LogFile LogTimeFormat
    MaxPurgeLimit+25.11 MaxQueryTimeRange MessageTimeout Parameters PidFile PluginDir PrivateData
    PurgeEventAfter PurgeEventMonths PurgeJobAfter PurgeJobEnvAfter+26.05 PurgeJobMonths
    PurgeJobScriptAfter+26.05 PurgeResvAfter PurgeStepAfter PurgeStepMonths PurgeSuspendAfter
    PurgeSuspendMonths PurgeTXNAfter PurgeTXNMonths PurgeUsageAfter PurgeUsageMonths StepPurge
    StorageBackupHost StorageParameters StoragePassScript+25.11 StorageType TCPTimeout TLSParameters+24.05
    TLSType+24.05 TrackSlurmctldDown TrackWCKey
""")

CLUSTER = Vocabulary(
    CLUSTER_KEYS,
    {
        "backupaddr": "scheduler.controller_addresses",
        "backupcontroller": "groups",
        "clustername": "name",
        "controladdr": "scheduler.controller_addresses",
        "controlmachine": "groups",
        "epilog": "scheduler.epilogs",
        "include": "slurm",
        "nodename": "groups",
        "nodeset": "node_sets",
        "partitionname": "partitions",
        "poweraction": "scheduler.power_actions",
        "prolog": "scheduler.prologs",
        "slurmctldhost": "groups",
        "slurmuser": "scheduler.user",
        "statesavelocation": "scheduler.state_dir",
    },
)
NODE = Vocabulary(NODE_KEYS, {"nodename": "hosts", "feature": "features"})
PARTITION = Vocabulary(
    PARTITION_KEYS, {"partitionname": "partitions", "nodes": "hosts", "default": "default"}
)
POWER_ACTION = Vocabulary(POWER_ACTION_KEYS, {})
GRES = Vocabulary(GRES_KEYS, {"nodename": "hosts"})
CGROUP = Vocabulary(CGROUP_KEYS, {})
DATABASE = Vocabulary(
    DATABASE_KEYS,
    {
        "include": "accounting.slurmdbd",
        "slurmuser": "scheduler.uid",
        "storagehost": "accounting.server",
        "storageloc": "accounting.database",
        "storagepass": "motley secret.set --name database_password",
        "storageport": "accounting.server",
        "storageuser": "accounting.server",
    },
)
# A node line gives these one value for each of its nodes.
PER_NODE_KEYS = ("NodeAddr", "NodeHostname", "BcastAddr", "Port")
# From 24.05 on, each line of these adds a script.
REPEATABLE_KEYS = ("prologslurmctld", "epilogslurmctld")
REPEATS_SCRIPTS = SlurmVersion(24, 5)

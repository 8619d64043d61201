# The lab: `motley lab.up` starts one container for each host, and applies this site to them.
plugin: motley.hpc.cluster
format: 1
name: lab
os: debian13

networks:
  mgmt: {kind: ethernet, subnet: 10.213.47.0/24}

hardware:
  x86box:
    arch: x86_64
    cpu: {sockets: 1, cores: 2}
    memory: 2G
  gpubox:
    arch: x86_64
    cpu: {sockets: 1, cores: 2}
    memory: 2G
    gpus: [{type: standin, count: 2}]  # two plain character devices, not GPUs
  armbox:
    arch: aarch64  # Debian's arm64 programs, run by qemu-user
    cpu: {sockets: 1, cores: 2}
    memory: 2G
    features: [neon]

groups:
  head:
    hosts: head1
    roles: [controller, database, monitor]
    interfaces:
      mgmt: {base: 10.213.47.10}
  login:
    hosts: login1
    roles: [login, portal]
    interfaces:
      mgmt: {base: 10.213.47.20}
  cpu:
    hosts: cpu[1-2]
    roles: [compute]
    hardware: x86box
    packages: [openmpi-bin]
    interfaces:
      mgmt: {base: 10.213.47.30}
  gpu:
    hosts: gpu1
    roles: [compute]
    hardware: gpubox
    interfaces:
      mgmt: {base: 10.213.47.100}
  arm:
    hosts: arm1
    roles: [compute]
    hardware: armbox
    private_tmp: false  # qemu-user cannot give a job its own mounts
    interfaces:
      mgmt: {base: 10.213.47.150}

partitions:
  any: {groups: [cpu, gpu, arm], default: true}
  cpu: {groups: [cpu]}
  gpu: {groups: [gpu]}
  arm: {groups: [arm]}

users:
  local:
    alice: {uid: 2001}
    bob: {uid: 2002}
    ops: {uid: 2100}

policy:
  accounts:
    science: {shares: 60, qos: [normal, low, urgent], coordinators: alice}
    physics:
      parent: science
      users: {alice: {}, bob: {per_job: {cpus: 1}}}
    staff: {users: ops}
  users:
    ops: {level: admin}
  qos:
    low: {}
    urgent: {priority: 100, preempts: low}
  preemption: {by: qos}
  backfill: {interval: 2s}
  licences: {ansys: 1}

scheduler: {private_tmp: true}

access: {only_with_job: true, tokens: true}

shares:
  # A volume that every container has stands in for NFS, which needs the machine's kernel.
  home: {path: /home, source: /srv/shared/home, type: none, options: bind}
  apps: {path: /apps, source: /srv/shared/apps, type: none, options: bind}

software:
  path: /apps
  builders: login1  # quicker than arm1, where all of a build would be emulated
  applications: [bwa, jupyterlab]

benchmarks:
  size: small
  results: /var/lib/motley-lab/results
  # The nodes share this machine's cores.
  at_once: 1
  variables: {OMPI_MCA_mpi_yield_when_idle: 1}

monitoring:
  allow: 10.213.47.1/32  # the machine that runs the lab
  interval: 10

portal:
  rest: true
  templates:
    Where am I:
      description: Prints the node's name and architecture
      name: where
      arch: x86_64
      time: 2m
      memory: 100M
      source: |
        facts=($(uname -nm))
        echo "${#facts[@]} facts: {{ ${facts[*]} }}"
  apps: [jupyterlab, terminal]
  desktops:
    terminal: {command: xterm -maximized -fa Monospace, packages: xterm, partition: gpu}

health: {interval: 60}

slurm:
  SlurmdParameters: config_overrides  # every container sees the whole machine
  SchedulerParameters: batch_sched_delay=0  # or a job may wait 3 s for an idle node

time: {servers: []}  # the lab has no route out

# lab.up provides these. The proxy listens on the first address of the network.
repositories: {proxy: "http://10.213.47.1:3142"}
ssh: {config: /var/lib/motley-lab/ssh_config}
secrets: {folder: /var/lib/motley-lab/secrets, password_file: /var/lib/motley-lab/vault-password}

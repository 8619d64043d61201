plugin: motley.hpc.cluster
format: 1
name: lab12
os: debian12

networks:
  mgmt: {subnet: 10.213.47.0/24}

hardware:
  x86box: {arch: x86_64, cpu: {cores: 2}, memory: 2G}

groups:
  head: {hosts: head1, roles: [controller, monitor], interfaces: {mgmt: {base: 10.213.47.10}}}
  login: {hosts: login1, roles: [login, portal], interfaces: {mgmt: {base: 10.213.47.20}}}
  cpu:
    hosts: cpu[1-2]
    roles: [compute]
    hardware: x86box
    packages: [openmpi-bin]
    interfaces: {mgmt: {base: 10.213.47.30}}
  # Never started. It makes the partition a mixed one, so the submit filter runs under Slurm 22.05.
  arm:
    hosts: arm1
    roles: [compute]
    arch: aarch64
    cpu: {cores: 2}
    memory: 2G
    features: [neon]
    offline: not delivered yet
    interfaces: {mgmt: {base: 10.213.47.150}}

partitions:
  any: {default: true}
  cpu: {groups: [cpu]}
  arm: {groups: [arm]}

users: {local: {alice: {uid: 2001}, bob: {uid: 2002}}}
shares:
  home: {path: /home, source: /srv/shared/home, type: none, options: bind}
slurm: {SlurmdParameters: config_overrides, SchedulerParameters: batch_sched_delay=0}
monitoring: {allow: 10.213.47.1/32}
time: {servers: []}
repositories: {proxy: "http://10.213.47.1:3142"}
ssh: {config: /var/lib/motley-lab/ssh_config}
secrets: {folder: /var/lib/motley-lab/secrets, password_file: /var/lib/motley-lab/vault-password}

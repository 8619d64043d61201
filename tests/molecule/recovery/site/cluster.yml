plugin: motley.hpc.cluster
format: 1
name: guarded
os: debian13

networks:
  mgmt: {subnet: 10.213.47.0/24}

groups:
  head: {hosts: head1, roles: [controller, database], interfaces: {mgmt: {base: 10.213.47.10}}}
  spare: {hosts: head2, roles: [controller, login], interfaces: {mgmt: {base: 10.213.47.20}}}
  cpu:
    hosts: cpu[1-2]
    roles: [compute]
    arch: x86_64
    cpu: {cores: 2}
    memory: 2G
    interfaces: {mgmt: {base: 10.213.47.30}}
overrides:
  cpu2: {features: [bigmem]}

users:
  groups: {ops: {gid: 3000}}
  local: {alice: {uid: 2001}, bob: {uid: 2002, groups: [ops]}}
shares:
  home: {path: /home, source: /srv/shared/home, type: none, options: bind}
  vault: {path: /vault, source: /srv/shared/vault, type: none, options: bind, clients: [head, spare]}
scheduler: {state_dir: /vault/state, torque: true}
policy:
  accounts: {physics: {users: [alice, bob]}}
  backfill: {interval: 2s}
access: {only_with_job: true, admins: [ops], firewall: true, ports: {head: [8080]}, tokens: true}
backup: {at: "02:30", folder: /vault/backups, keep: 2}

slurm: {SlurmdParameters: config_overrides, SchedulerParameters: batch_sched_delay=0}
time: {servers: []}
repositories: {proxy: "http://10.213.47.1:3142"}
ssh: {config: /var/lib/motley-lab/ssh_config}
secrets: {folder: /var/lib/motley-lab/secrets, password_file: /var/lib/motley-lab/vault-password}

# Clients on InfiniBand, servers on Omni-Path, and a router of each Lustre release between them.
plugin: motley.hpc.cluster
format: 1
name: lablustre
os: debian13
kernel: 6.1

networks:
  mgmt: {subnet: 10.213.47.0/24}
  opa: {kind: omnipath, subnet: 10.214.2.0/24}
  ib: {kind: infiniband, subnet: 10.214.3.0/24, mtu: 2044, subnet_managers: head1}

hardware:
  x86box: {arch: x86_64, cpu: {cores: 2}, memory: 2G}

groups:
  head:
    hosts: head1
    roles: [controller, login]
    interfaces:
      mgmt: {base: 10.213.47.10}
      ib: {device: ib0, base: 10.214.3.10, lnet: o2ib1}
  compiled:
    hosts: cpu[1-2]
    roles: [compute]
    hardware: x86box
    lustre: {source: lustre.tar.gz, sha256: THE_ARCHIVES_SHA256, configure: --disable-gss}
    interfaces:
      mgmt: {base: 10.213.47.30}
      ib: {device: ib0, base: 10.214.3.30, lnet: o2ib1}
  dkms:
    hosts: cpu3
    roles: [compute]
    hardware: x86box
    lustre: {install: dkms}
    interfaces:
      mgmt: {base: 10.213.47.30}
      ib: {device: ib0, base: 10.214.3.30, lnet: o2ib2}
  routers:
    hosts: rtr[1-3]
    roles: [lnet_router]
    lnet: {buffers: {large: 2048}}
    interfaces:
      mgmt: {base: 10.213.47.50}
      opa: {device: ib0, base: 10.214.2.50, lnet: o2ib}
      ib: {device: ib1, base: 10.214.3.50, lnet: [o2ib1, o2ib2]}
  mds:
    hosts: mds1
    roles: [lustre_server]
    interfaces:
      mgmt: {base: 10.213.47.70}
      opa: {device: ib0, base: 10.214.2.70, lnet: o2ib}
  # Never started, so every mount has a failover MGS that does not answer.
  appliance:
    hosts: mds2
    roles: [lustre_server]
    managed: false
    interfaces:
      opa: {device: ib0, base: 10.214.2.70, lnet: o2ib}

overrides:
  rtr1: {lustre: {version: 2.15.8}}
  rtr2: {lustre: {version: 2.16.1}}

partitions:
  any: {default: true}

lustre:
  version: 2.17.0
  filesystems:
    scratch: {servers: [mds, appliance], mgs: [mds2, mds1], mount: /lustre, clients: [head, compiled, dkms]}

users: {local: {alice: {uid: 2001}}}
shares:
  home: {path: /home, source: /srv/shared/home, type: none, options: bind}
slurm: {SlurmdParameters: config_overrides, SchedulerParameters: batch_sched_delay=0}
time: {servers: []}
repositories:
  proxy: http://10.213.47.1:3142
  extra: {lustre: {url: "file:/srv/shared/standin/packages"}}
ssh: {config: /var/lib/motley-lab/ssh_config}
secrets: {folder: /var/lib/motley-lab/secrets, password_file: /var/lib/motley-lab/vault-password}

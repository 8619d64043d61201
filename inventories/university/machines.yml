networks:
  mgmt: {subnet: 10.1.0.0/16}
  bmc: {subnet: 10.9.0.0/16}
  campus: {subnet: 192.0.2.0/24, vlan: 20, gateway: 192.0.2.1}
  opa: {kind: omnipath, subnet: 10.2.0.0/16}
  ib: {kind: infiniband, subnet: 10.3.0.0/16}
bmc: {network: bmc, user: admin, via: db1}

hardware:
  cascade: {arch: x86_64, cpu: {sockets: 2, cores: 20}, memory: 192G}
  genoa: {arch: x86_64, cpu: {sockets: 2, cores: 96}, memory: 768G}
  kunpeng: {arch: aarch64, cpu: {sockets: 2, cores: 64}, memory: 256G}
  hgx: {arch: x86_64, cpu: {sockets: 2, cores: 56, threads: 2}, memory: 2T, gpus: [{type: h100, count: 8}]}
  instinct: {arch: x86_64, cpu: {sockets: 2, cores: 64}, memory: 512G, gpus: [{type: mi210, count: 4, vendor: amd}]}

groups:
  ctl:
    hosts: ctl[1-2]
    roles: [controller]
    interfaces:
      mgmt: {base: 10.1.0.0, device: bond0, bond: [eno1, eno2]}
      bmc: {base: 10.9.0.0}
  db: {hosts: db1, roles: [database], interfaces: {mgmt: {ip: 10.1.0.5}}}
  web: {hosts: web1, roles: [login, portal], interfaces: {mgmt: {ip: 10.1.0.6}}}
  login:
    hosts: login[1-3]
    roles: [login]
    alias: login.hpc.uni.example
    per_user: {cpus: 8, memory: 32G}
    interfaces:
      mgmt: {base: 10.1.0.10}
      campus: {base: 192.0.2.10, device: eno2}
      opa: {device: ib0, base: 10.2.0.10, lnet: o2ib}
  cas:
    hosts: cas[001-120]
    roles: [compute]
    hardware: cascade
    interfaces:
      mgmt: {base: 10.1.1.0}
      opa: {device: ib0, base: 10.2.1.0, lnet: o2ib}
  gen:
    hosts: gen[01-60]
    roles: [compute]
    hardware: genoa
    scratch: {disk: /dev/nvme0n1}
    interfaces:
      mgmt: {base: 10.1.2.0}
      ib: {device: ib0, base: 10.3.2.0, lnet: o2ib1}
  kp:
    hosts: kp[001-100]
    roles: [compute]
    hardware: kunpeng
    interfaces:
      mgmt: {base: 10.1.3.0}
      ib: {device: ib0, base: 10.3.3.0, lnet: o2ib1}
  h100:
    hosts: hgx[1-6]
    roles: [compute]
    hardware: hgx
    interfaces:
      mgmt: {base: 10.1.4.0}
      ib: {device: ib0, base: 10.3.4.0, lnet: o2ib1}
  amd:
    hosts: amd[1-2]
    roles: [compute]
    hardware: instinct
    interfaces:
      mgmt: {base: 10.1.7.0}
      ib: {device: ib0, base: 10.3.7.0, lnet: o2ib1}
  routers:
    hosts: rtr[1-4]
    roles: [lnet_router]
    interfaces:
      mgmt: {base: 10.1.0.20}
      opa: {device: ib0, base: 10.2.0.20, lnet: o2ib}
      ib: {device: ib1, base: 10.3.0.20, lnet: o2ib1}
  storage:
    hosts: mds[1-2],oss[1-4]
    roles: [lustre_server]
    managed: false
    interfaces:
      opa: {device: ib0, ip: "10.2.0.[101-106]", lnet: o2ib}

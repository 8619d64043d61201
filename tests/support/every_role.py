"""A site whose hosts, head1, node1, amd1 and rtr1, have every role between them."""

import hashlib

from sites import ROUTED, tiny_with

SHA256 = hashlib.sha256(b"archive").hexdigest()
SOURCE = f"{{version: '24.11', source: slurm.tar.bz2, sha256: '{SHA256}'}}"
EVERY_ROLE = tiny_with(
    f"""
    example: false
    hardware: {{box: {{gpus: [{{type: a100}}]}}}}
    overrides: {{node1: {{scratch: {{disk: /dev/sdb}}}}, head1: {{per_user: {{cpus: 2}}}}}}
    networks: {{ib: {{subnet_managers: node1}}, opa: {{subnet_managers: rtr1}}}}
    groups:
      head:
        roles: [controller, login, database, monitor, portal]
        interfaces: {{lan: {{device: bond0, bond: [eno1, eno2]}}}}
      amd:
        hosts: amd1
        roles: [compute]
        hardware: box
        gpus: [{{type: mi210, vendor: amd}}]
        interfaces: {{lan: {{base: 10.1.2.0}}}}
      nodes: {{hosts: node1, pinned_kernel: 6.1.0-9, packages: htop}}
      routers: {{hosts: rtr1}}
    partitions: {{amd: {{groups: [amd]}}}}
    scheduler: {{torque: true, private_tmp: true, {SOURCE[1:]}
    policy: {{accounts: {{chem: {{users: '@chem', budget: {{cpu_hours: 100, per: year}}}}}}}}
    mail: {{relay: smtp.example.org, domain: example.org}}
    alerts: {{mail: hpc@example.org}}
    access: {{only_with_job: true, firewall: true, tokens: true}}
    backup: {{at: '02:30'}}
    users:
      local: {{user1: {{uid: 2001, keys: ssh-ed25519 AAAAkey}}}}
      ldap: {{uri: 'ldaps://ldap.example.org', base: dc=example}}
    shares: {{home: {{path: /home, server: head1}}, fast: {{path: /fast, server: head1, user_scratch: true}}}}
    software: {{path: /home/apps, environments: mpi}}
    nvidia: {{driver: nvidia, branch: 580, cuda: '12.8'}}
    monitoring: {{prometheus: true}}
    portal:
      rest: true
      port: 9443
      desktops: {{shell: {{command: xterm, partition: main}}}}
      apps: {{viewer: {{command: viewer}}}}
    provisioning: {{}}
    repositories:
      proxy: http://10.1.0.1:3142
      extra: {{vendor: {{url: 'https://vendor.example.org/repo', key: vendor.asc}}}}
    """,
    ROUTED,
)


def write_its_files(folder):
    (folder / "slurm.tar.bz2").write_bytes(b"archive")
    (folder / "vendor.asc").write_text("-----BEGIN PGP PUBLIC KEY BLOCK-----\n")

# A computing centre of 305 hosts. Its people come from Active Directory, each project has a budget,
# and faults are reported by mail. docs/university.md is its tour.
plugin: motley.hpc.cluster
format: 1
name: uni
example: true  # can be checked, rendered and rehearsed; is never connected to
os: debian13
include: [machines.yml, projects.yml]
ssh: {user: ansible}
names: {domain: hpc.uni.example}

users:
  ad: {domain: ad.uni.example, allow: [hpc-users]}
access: {admins: [hpc-admins], firewall: true}

mail: {relay: smtp.uni.example, domain: uni.example}
alerts: {mail: hpc-admins@uni.example, host: db1}
monitoring: {prometheus: true, allow: [10.50.0.10/32]}  # the university's own Prometheus

shares:
  home: {path: /home, source: "nas:/vol/home"}
  state: {path: /slurmstate, source: "nas:/vol/slurm", clients: [ctl]}
  backup: {path: /backup, source: "nas:/vol/backup", clients: [ctl, db]}
backup: {at: "02:30", folder: /backup}

lustre:
  version: 2.17.0
  install: none  # the system image has the client
  filesystems:
    scratch: {servers: [storage], mgs: "mds[1-2]", mount: /scratch, clients: [login, cas, gen, kp, h100, amd]}

scheduler: {state_dir: /slurmstate/ctld, private_tmp: true}

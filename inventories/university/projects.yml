# Who may run where, and how much.
partitions:
  cpu: {groups: [cas], hosts: "gen[01-40]", default: true, max_time: 3d, tier: 5}  # on two fabrics
  arm: {groups: [kp], max_time: 3d, tier: 5}
  gpu: {groups: [h100, amd], max_time: 2d, tier: 5, billing: {cpu: 1, gpu: 30}}
  # The chemists have bought these nodes. Others use them for free, until a chemist needs them.
  chem: {hosts: "gen[41-60]", max_time: 14d, tier: 10, accounts: [chem]}
  scavenger: {hosts: "gen[41-60]", max_time: 1d, tier: 1, qos: scavenger}

policy:
  preemption: {by: partition, mode: requeue}
  qos:
    scavenger: {slurm: {UsageFactor: 0}}
  accounts:
    chem: {users: "@chem-hpc", shares: 20}
    projects: {shares: 80}
  from_groups:
    "hpc-p*": {parent: projects, budget: {cpu_hours: 500000, gpu_hours: 5000, per: quarter}}
  reservations:
    course: {hosts: "cas[001-004]", accounts: chem, start: 2036-01-15 08:00, duration: 4h}

---
torque_by_os:
  debian:
    packages: [slurm-wlm-torque]
  debian source:
    packages: [slurm-smd-torque]
  el:
    packages: [slurm-torque]
  el openhpc:
    packages: [slurm-torque-ohpc]
torque_system: "{{ torque_by_os | motley.hpc.for_os(torque_os, torque_origin) }}"
torque_files:
  - {path: /usr/local/share/motley/qsub.py, source: qsub.py}
  - {path: /usr/local/share/motley/pbs-job.sh, source: pbs-job.sh}
  # Comes before Slurm's own qsub, which takes a property for a host name and sets no PBS_ variables.
  - path: /usr/local/bin/qsub
    content: |
      #!/bin/sh
      exec /usr/bin/python3 -I /usr/local/share/motley/qsub.py {{ (torque_prefix ~ '/bin') | quote }} "$@"
    mode: "0755"

torque_state:
  when: "{{ torque_enabled | bool }}"
  packages: "{{ torque_system.packages if torque_install else [] }}"
  files: "{{ torque_files }}"

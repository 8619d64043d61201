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

torque_state:
  when: "{{ torque_enabled | bool }}"
  packages: "{{ torque_system.packages if torque_install else [] }}"
  files:
    - {path: /usr/local/share/motley/torque.py, source: torque.py}
    - path: "/usr/local/share/motley/pbs/{item}.py"
      source: "pbs/{item}.py"
      each: [__init__, chunks, cluster, delete, job, listing, options, paths, placement, request, resources, status, submit, values]
    # These come before Slurm's own. Its qsub takes a property for a host name and sets no PBS_ variables.
    # Its qstat and qdel take one task for the whole array, and the array for one task.
    - {path: "/usr/local/bin/{item}", template: command.j2, mode: "0755", each: [qdel, qstat, qsub]}

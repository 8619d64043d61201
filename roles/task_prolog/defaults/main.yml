---
task_prolog_conf_dir: "{{ motley_scheduler.conf_dir | default('/etc/slurm') }}"
task_prolog_slurm_conf: "{{ motley_host.slurm_conf | default('/etc/slurm/slurm.conf') }}"

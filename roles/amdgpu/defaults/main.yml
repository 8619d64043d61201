---
amdgpu_slurm_conf_dir: "{{ motley_scheduler.conf_dir | default('/etc/slurm') }}"

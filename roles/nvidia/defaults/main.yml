---
nvidia_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
nvidia_driver: "{{ motley_host.nvidia.driver | default('none') }}"
nvidia_branch: "{{ motley_host.nvidia.branch | default('') }}"
nvidia_open_modules: "{{ motley_host.nvidia.open_modules | default(false) }}"
nvidia_headers: "{{ nvidia_system.headers }}"
nvidia_cuda: "{{ motley_host.nvidia.cuda | default('none') }}"
nvidia_persistence: "{{ motley_host.nvidia.persistence | default(true) }}"
nvidia_gpus: "{{ motley_host.nvidia.gpus | default([]) }}"
nvidia_is_canary: "{{ motley_host.is_driver_canary | default(true) }}"
nvidia_mig_minors: /proc/driver/nvidia-caps/mig-minors
nvidia_slurm_conf_dir: "{{ motley_scheduler.conf_dir | default('/etc/slurm') }}"
nvidia_slurm_prefix: "{{ motley_scheduler.prefix | default('/usr') }}"

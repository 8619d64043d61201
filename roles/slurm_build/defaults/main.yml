---
slurm_build_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
slurm_build_version: "{{ motley_scheduler.version | default(omit) }}"
slurm_build_source: "{{ motley_scheduler.source | default(omit) }}"
slurm_build_sha256: "{{ motley_scheduler.sha256 | default(omit) }}"
slurm_build_cache: "{{ lookup('env', 'XDG_CACHE_HOME') or '~/.cache' }}/motley/slurm"
slurm_build_features: "{{ slurm_build_system.features }}"
slurm_build_packages: "{{ slurm_build_system.packages + slurm_build_system.jwt_packages }}"

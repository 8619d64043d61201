---
login_tools_os: "{{ motley_host.os | default(ansible_facts | motley.hpc.os_name) }}"
login_tools_names: "{{ motley_tools | default(['git', 'nano', 'vim', 'less', 'rsync', 'curl', 'cmake', 'make', 'pkg-config', 'seff']) }}"
login_tools_slurm_prefix: "{{ motley_scheduler.prefix | default('/usr') }}"

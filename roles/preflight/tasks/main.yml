---
- name: The host is compared with the site
  motley.hpc.preflight:
    os: "{{ preflight_os }}"
    arch: "{{ preflight_arch }}"
    hostname: "{{ preflight_hostname }}"
    node: "{{ inventory_hostname if 'motley_slurmd' in group_names else '' }}"
    users: "{{ preflight_users | motley.hpc.with_daemons(preflight_slurm, motley_host.daemon_uids | default({})) }}"
    groups: "{{ preflight_groups | motley.hpc.with_daemons(preflight_slurm, motley_host.daemon_uids | default({})) }}"
    mounts: "{{ preflight_mounts }}"
    slurm: "{{ preflight_slurm }}"
    slurm_flaw: "{{ motley_host.slurm_flaw | default({}) }}"
    lacks_gpu_files: "{{ motley_host.lacks_gpu_files | default(false) }}"
    # munge_key is defined here only where the site sets it itself.
    key_digest: "{{ lookup('motley.hpc.secret', 'munge_key', digest=true) if 'motley_munge' in group_names and munge_key is undefined else omit }}"
    kept: "{{ lookup('motley.hpc.table', 'kept') if 'motley_slurmctld' in group_names else {} }}"
    may_wait: "{{ motley_wait | default(0) | int > 0 }}"
    has_directory: "{{ 'motley_sssd' in group_names }}"
    allowed: "{{ motley_allow | default('') | replace(',', ' ') | split }}"
    traffic: "{{ lookup('motley.hpc.table', 'traffic', default={}) | combine(motley_host.traffic | default({'roles': [], 'is_managed': false})) }}"
    sql_server: "{{ motley_database.settings if motley_host.has_external_database | default(false) else omit }}"
    sql_password: "{{ lookup('motley.hpc.secret', 'database_password') | b64decode if motley_host.has_external_database | default(false) else omit }}"
  register: preflight_found

# Failing here would stop this host only; the group lets the next play stop them all.
- name: A host that differs is in the group motley_unfit
  ansible.builtin.group_by:
    key: motley_unfit
  changed_when: false
  when: preflight_found.problems | length > 0

---
- name: No job is in the way of the controller's new settings
  motley.hpc.slurm_guard:
    kept: "{{ lookup('motley.hpc.table', 'kept') }}"
    allowed: "{{ motley_allow | default('') | replace(',', ' ') | split }}"
    prefix: "{{ slurm_prefix }}"
    conf_dir: "{{ slurm_conf_dir }}"
  # On the serving controller. Naming the host would have `plan` evaluate this role anew for every node.
  when:
    - motley_scheduler is defined and 'motley_slurmctld' in group_names
    - motley_host.is_primary == (motley_scheduler.controller in groups.motley_primary)

- name: Slurm's commands, user and settings are in place
  motley.hpc.state:
    state: "{{ slurm_state }}"

- name: A controller that has state can join the database
  motley.hpc.slurm_enrol:
    cluster: "{{ slurm_tables.settings.ClusterName }}"
    state_dir: "{{ slurm_tables.settings.StateSaveLocation }}"
    qos: "{{ motley_scheduler.partition_qos | default([]) }}"
    prefix: "{{ slurm_prefix }}"
    conf_dir: "{{ slurm_conf_dir }}"
  when: "'motley_slurmctld' in group_names and 'AccountingStorageHost' in slurm_tables.settings"

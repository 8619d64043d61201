---
- name: The use of remote licences is reported, and standing reservations are renewed
  motley.hpc.state:
    state: "{{ policy_state }}"

- name: Slurm has the site's accounts, QOS and reservations
  motley.hpc.slurm_policy:
    policy: "{{ policy_table }}"
    allowed: "{{ motley_allow | default('') | replace(',', ' ') | split }}"
    prefix: "{{ policy_prefix }}"
    conf_dir: "{{ policy_conf_dir }}"
  when: policy_is_applied_here and policy_table | length > 0

---
- name: Packages come from the site's proxy or mirror
  motley.hpc.state:
    state: "{{ repositories_state }}"

- name: The dnf sources that the roles need are enabled
  motley.hpc.dnf_sources:
    proxy: "{{ repositories_proxy }}"
    enable: "{{ repositories_system.builder_source if repositories_adds_epel else '' }}"
    packages: "{{ repositories_system.epel if repositories_adds_epel and 'epel' not in repositories_extra | map(attribute='name') else [] }}"
  when: repositories_system.manager == 'dnf'

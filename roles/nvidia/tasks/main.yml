---
- name: The GPUs' settings and unit are in place
  motley.hpc.state:
    state: "{{ nvidia_state }}"

# Not declared state: it has to wait for a node without jobs.
- name: The driver is installed, and the GPUs are set up
  motley.hpc.nvidia:
    driver: "{{ nvidia_driver_packages }}"
    headers: "{{ nvidia_headers }}"
    branch: "{{ '' if nvidia_driver == 'distribution' else nvidia_branch }}"
    driver_components: "{{ nvidia_system.components if nvidia_driver == 'distribution' else [] }}"
    fabric_manager: "{{ nvidia_manager_names }}"
    imex: "{{ nvidia_system.imex[nvidia_driver] | default([]) }}"
    nvlink5: "{{ nvidia_nvlink5_packages }}"
    nvswitch: "{{ nvidia_nvswitch }}"
    peermem: "{{ nvidia_peermem }}"
    toolkit: "{{ nvidia_toolkit_packages }}"
    toolkit_components: "{{ nvidia_system.components if nvidia_is_own_cuda else [] }}"
    has_gpus: "{{ nvidia_has_gpus }}"
    is_held: "{{ nvidia_is_held }}"
    is_canary: "{{ nvidia_is_canary }}"
    is_rolling: "{{ nvidia_is_rolling }}"
    pin: "{{ nvidia_system.pin_file }}"
    node: "{{ inventory_hostname if motley_site is defined else inventory_hostname_short }}"
    prefix: "{{ nvidia_slurm_prefix }}"
    conf_dir: "{{ nvidia_slurm_conf_dir }}"

---
nvidia_by_os:
  all:
    # In place of `driver`, from branch 590 on.
    plain_driver: {}
    imex: {nvidia: ["nvidia-imex-{branch}", nvidia-imex]}
  debian:
    headers: linux-headers-%s
    module_packages: [lmod]
    module_folder: /etc/lmod/modules
    pin_file: /etc/apt/preferences.d/motley-nvidia
    open_kernel: {distribution: nvidia-open-kernel-dkms, nvidia: nvidia-kernel-open-dkms}
    closed_kernel: {distribution: nvidia-kernel-dkms, nvidia: nvidia-kernel-dkms}
    driver:
      distribution: [nvidia-smi, libcuda1, nvidia-modprobe, firmware-nvidia-gsp]
      nvidia: [nvidia-driver-cuda]
    # This and `imex` have two names: before branch 580, and from it on.
    fabric_manager: {nvidia: ["nvidia-fabricmanager-{branch}", nvidia-fabricmanager]}
    lock_packages: []
    dkms_needs: []
    distributions_toolkit: nvidia-cuda-toolkit
    components: [main, contrib, non-free, non-free-firmware]
  debian12:
    cuda_version: "11.8"
  debian13:
    cuda_version: "12.4"
  ubuntu:
    open_kernel: {distribution: "nvidia-headless-{branch}-server-open", nvidia: "nvidia-dkms{suffix}-open"}
    closed_kernel: {distribution: "nvidia-headless-{branch}-server", nvidia: "nvidia-dkms{suffix}"}
    driver:
      distribution: ["nvidia-utils-{branch}-server"]
      nvidia: ["nvidia-utils{suffix}", "nvidia-compute-utils{suffix}"]
    plain_driver: {nvidia: [libnvidia-compute]}
    fabric_manager: {distribution: ["nvidia-fabricmanager-{branch}", "nvidia-fabricmanager-{branch}"]}
    imex: {distribution: ["nvidia-imex-{branch}", "nvidia-imex-{branch}"]}
    # Its usual sources have them.
    components: []
    cuda_version: "12.0"
  el:
    headers: kernel-devel-%s
    module_packages: [Lmod]
    module_folder: /etc/modulefiles
    pin_file: ""
    open_kernel: {nvidia: kmod-nvidia-open-dkms}
    closed_kernel: {nvidia: kmod-nvidia-latest-dkms}
    driver: {nvidia: [nvidia-driver-cuda]}
    fabric_manager: {nvidia: [nvidia-fabric-manager, nvidia-fabricmanager]}
    lock_packages: [python3-dnf-plugin-versionlock]
    dkms_needs: ["kernel-devel-matched-{kernel}"]
    distributions_toolkit: ""
    components: []
    cuda_version: ""
nvidia_system: "{{ nvidia_by_os | motley.hpc.for_os(nvidia_os) }}"
nvidia_driver_packages: "{{ nvidia_system | motley.hpc.driver_packages(nvidia_driver, nvidia_branch, nvidia_open_modules) }}"
nvidia_toolkit_packages: "{{ nvidia_system | motley.hpc.toolkit_packages(nvidia_cuda) }}"
nvidia_manager_names: "{{ nvidia_system.fabric_manager[nvidia_driver] | default([]) if nvidia_fabric_manager else [] }}"
# Fabric Manager's start script runs ibstat.
nvidia_nvlink5_packages: [nvlsm, infiniband-diags]
nvidia_is_own_cuda: "{{ nvidia_cuda == 'distribution' }}"
nvidia_has_gpus: "{{ nvidia_gpus != [] or nvidia_driver != 'none' }}"
nvidia_is_held: "{{ inventory_hostname in motley_gpu_changes.held | default({}) }}"
nvidia_is_rolling: "{{ inventory_hostname in motley_rolled | default([]) }}"

nvidia_state:
  packages:
    - "{{ nvidia_system.module_packages if nvidia_cuda != 'none' else [] }}"
    - "{{ nvidia_system.lock_packages if nvidia_driver == 'nvidia' and nvidia_branch else [] }}"
  files:
    - {path: /etc/motley/gpus.json, template: gpus.json.j2, do_not_replace: "{{ nvidia_is_held }}"}
    - {path: /etc/systemd/system/motley-gpus.service, source: motley-gpus.service, when: "{{ nvidia_has_gpus }}"}
    - path: /etc/systemd/system/nvidia-fabricmanager.service.d/motley.conf
      source: fabric-manager.conf
      when: "{{ nvidia_manager_names }}"
    - {path: "{{ nvidia_slurm_conf_dir }}/motley-prolog.d/00-gpus", source: prolog, mode: "0755", when: "{{ nvidia_has_gpus }}"}
    - {path: "{{ nvidia_slurm_conf_dir }}/motley-epilog.d/00-gpus", source: epilog, mode: "0755", when: "{{ nvidia_has_gpus }}"}
    - path: "{{ nvidia_system.pin_file }}"
      template: pin.j2
      # Else the host's own upgrades would bring the new branch.
      do_not_replace: "{{ not (nvidia_is_canary or nvidia_is_rolling) }}"
      when: "{{ nvidia_driver == 'nvidia' and nvidia_branch and nvidia_system.pin_file }}"
    - path: "{{ nvidia_system.module_folder }}/cuda/{{ nvidia_system.cuda_version if nvidia_is_own_cuda else nvidia_cuda }}.lua"
      template: cuda.lua.j2
      when: "{{ nvidia_cuda != 'none' }}"
  services:
    - {name: motley-gpus, start: false, when: "{{ nvidia_has_gpus }}"}

nvidia_bundled:
  packages:
    - "{{ nvidia_driver_packages }}"
    - "{{ nvidia_manager_names | motley.hpc.nvswitch_packages(nvidia_branch, nvidia_nvswitch, nvidia_nvlink5_packages) }}"
    - "{{ nvidia_toolkit_packages }}"
    - "{{ nvidia_system | motley.hpc.dkms_packages(nvidia_headers) if nvidia_driver_packages else [] }}"
  version: "{{ nvidia_branch }}"

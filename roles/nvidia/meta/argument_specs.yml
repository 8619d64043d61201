---
argument_specs:
  main:
    short_description: Installs NVIDIA's driver, Fabric Manager and the CUDA toolkit, and sets up the GPUs before slurmd starts
    description:
      - A change of driver or MIG layout waits until the node has no jobs. A host with GPUs needs the role agent first.
      - In a site, hosts with NVIDIA `gpus` get it, and login nodes do if `nvidia.cuda` is set. It follows `nvidia` and each host's `gpus`.
    options:
      nvidia_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      nvidia_driver:
        description: Whose driver packages to install. One of distribution, nvidia and none.
      nvidia_branch:
        description: The driver branch to stay on, like 580.
      nvidia_open_modules:
        description: Whether to install the open kernel modules in place of the closed ones.
        type: bool
      nvidia_headers:
        description: The package of the kernel's headers, in which %s stands for the running kernel. Empty to install none.
      nvidia_cuda:
        description: The CUDA toolkit to install. One of NVIDIA's versions, like 12.8, or distribution, or none.
      nvidia_persistence:
        description: Whether to turn on persistence mode, which keeps the driver loaded between jobs.
        type: bool
      nvidia_fabric_manager:
        description: Whether to install Fabric Manager on a host that has NVSwitch.
        type: bool
      nvidia_nvswitch:
        description: The NVSwitch to assume if the host shows none. Either pci or nvlink5, or empty for none.
      nvidia_peermem:
        description: Whether to load the module nvidia-peermem.
        type: bool
      nvidia_gpus:
        description: The GPUs in the order of gres.conf. Each has file, its device file, and mig, a list of MIG profiles.
        type: list
        elements: dict
      nvidia_is_canary:
        description: Whether this run may replace an installed driver. If not, the change waits for `motley roll`.
        type: bool
      nvidia_mig_minors:
        description: The path of the driver's table of MIG device numbers.
      nvidia_slurm_conf_dir:
        description: The folder that holds slurm.conf, and Motley's prologs and epilogs.
      nvidia_slurm_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
    examples: |
      - name: A node has the driver, one whole GPU, and one that MIG divides in two
        hosts: gpu1
        become: true
        vars:
          nvidia_driver: distribution
          nvidia_gpus:
            - {file: /dev/nvidia0, mig: []}
            - {file: /dev/nvidia1, mig: [3g.20gb, 3g.20gb]}
        roles:
          - motley.hpc.agent
          - motley.hpc.nvidia

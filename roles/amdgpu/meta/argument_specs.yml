---
argument_specs:
  main:
    short_description: Opens AMD's GPUs to jobs
    description:
      - Every user may open the GPUs' device files, and Slurm keeps each job to its own. The driver and ROCm are left to you.
      - >-
        In a site, the nodes whose `gpus` have `vendor: amd` get it.
    options:
      amdgpu_slurm_conf_dir:
        description: The folder that holds slurm.conf.
    examples: |
      - name: Jobs can use the node's AMD GPUs
        hosts: all
        become: true
        roles:
          - motley.hpc.amdgpu

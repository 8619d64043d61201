---
argument_specs:
  main:
    short_description: Installs a TaskProlog that keeps MPI on the networks that a job's nodes share
    description:
      - >-
        The script, motley-task-prolog, sets variables for Open MPI, Intel MPI, UCX, NCCL and Gloo. It reads the networks from comments in slurm.conf,
        which the role slurm writes from `slurm_tables.networks`.
      - In a site, every compute node gets it, before slurm.conf names it. It follows `networks` and the groups' `interfaces`.
    options:
      task_prolog_conf_dir:
        description: The folder that the script goes into.
      task_prolog_slurm_conf:
        description: The node's slurm.conf. On a configless node it is /run/slurm/conf/slurm.conf.
    examples: |
      - name: The nodes can tell MPI which network to use
        hosts: all
        become: true
        roles:
          - motley.hpc.task_prolog

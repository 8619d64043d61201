---
argument_specs:
  main:
    short_description: Has the task prolog keep MPI on the networks that a job's nodes share
    description:
      - >-
        It adds a script to the task prolog of the role agent. The script runs the site's own TaskProlog, and then sets variables for Open MPI,
        Intel MPI, UCX, NCCL and Gloo. It reads the networks from comments in slurm.conf, which the role slurm writes from `slurm_tables.networks`.
      - In a site, every compute node gets it, before slurm.conf names it. It follows `networks` and the groups' `interfaces`.
    options:
      task_prolog_conf_dir:
        description: The folder that holds motley-task-prolog.
      task_prolog_slurm_conf:
        description: The node's slurm.conf. On a configless node it is /run/slurm/conf/slurm.conf.
    examples: |
      - name: The nodes can tell MPI which network to use
        hosts: all
        become: true
        roles:
          - motley.hpc.agent
          - motley.hpc.task_prolog

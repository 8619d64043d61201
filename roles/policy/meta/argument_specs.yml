---
argument_specs:
  main:
    short_description: Gives Slurm its accounts, QOS, remote licences and reservations
    options:
      policy_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      policy_conf_dir:
        description: The folder that holds slurm.conf.
      policy_is_applied_here:
        description: Whether this host makes the changes in Slurm. It must be true on just one controller.
        type: bool
      policy_table:
        description: The policy, as the module motley.hpc.slurm_policy takes it. Empty to change nothing in Slurm.
        type: dict
      policy_licences:
        description: The FlexLM licences whose use is reported to Slurm. Each has a name, a count, a server and a feature.
        type: list
        elements: dict
      policy_lmstat:
        description: The command that queries FlexLM. You must install it on the controllers yourself.
        type: list
        elements: str
      policy_licence_seconds:
        description: How many seconds to wait between two such queries.
        type: int

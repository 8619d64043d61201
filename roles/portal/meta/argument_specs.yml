---
argument_specs:
  main:
    short_description: Runs the web portal behind nginx, on a host that can submit jobs
    options:
      portal_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      portal_enabled:
        description: With false, the role removes what it has put on the host.
        type: bool
      portal_cluster:
        description: The cluster's name.
      portal_slurm:
        description: Slurm's version, like 24.11. It may also have prefix, conf_dir and install, where they are not the usual ones.
        type: dict
        required: true
      portal_site:
        description: The portal's settings. It takes the keys of `portal` in cluster.yml, and has_accounting, software, gmetad and gpu_clusters.
        type: dict
      portal_offline:
        description: The nodes that operators may not resume, each with the reason.
        type: dict
      portal_least_uid:
        description: The lowest uid that may sign in. Root never may.
        type: int
      portal_threads:
        description: How many requests are served at once. Each open desktop and each download takes one.
        type: int
      portal_origin:
        description: Who made Slurm's packages, which decides their names. One of distribution, source and openhpc.

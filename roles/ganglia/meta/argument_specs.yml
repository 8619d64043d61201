---
argument_specs:
  main:
    short_description: Runs Ganglia's receivers, gmetad and web pages
    options:
      ganglia_os:
        description: The OS and its major version, like debian13.
        type: str
      ganglia_grid:
        description: The name above all clusters.
        type: str
      ganglia_clusters:
        description: Each with a name, a port, has_gpus and has_slurm.
        type: list
        elements: dict
      ganglia_senders:
        description: The subnets that may send metrics, with spaces between, or all.
        type: str
      ganglia_allow:
        description: Subnets that may open the pages over HTTPS, beside this host.
        type: list
        elements: str
      ganglia_certificate:
        description: Its file on the host, with the chain. Default is a self-signed one.
        type: str
      ganglia_key:
        description: The file of the certificate's key, on the host.
        type: str
      ganglia_readers:
        description: Hosts that may ask gmetad for the metrics, from a port below 1024.
        type: list
        elements: str
      ganglia_user:
        description: Who signs in to the pages.
        type: str
      ganglia_password:
        description: Their password. Default is the site's secret ganglia_password.
        type: str
        no_log: true

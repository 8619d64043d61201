---
argument_specs:
  main:
    short_description: Sends the host's metrics to Ganglia, and offers them to Prometheus
    description:
      - >-
        gmond sends to one server, and never by multicast. node_exporter listens on port 9100. Motley's collector adds figures for GPUs, Slurm, the
        fabric and Lustre to both.
      - In a site, every host gets it if the site runs Ganglia or has `alerts`, or `monitoring.prometheus` is true. It follows `monitoring`.
    options:
      metrics_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      metrics_arch:
        description: The host's architecture, x86_64 or aarch64. Empty if it is not known.
      metrics_server:
        description: The address of the Ganglia server. Empty to run no gmond.
      metrics_port:
        description: The port on that server that receives this host's Ganglia cluster.
        type: int
      metrics_cluster:
        description: The name of this host's Ganglia cluster.
      metrics_prometheus:
        description: Whether to run node_exporter.
        type: bool
      metrics_interval:
        description: How many seconds the collector waits between readings.
        type: int
      metrics_sources:
        description: What Motley's collector reads, out of gpus, slurm, fabric and lustre. The collector needs the role agent.
        type: list
        elements: str
      metrics_lustre_mounts:
        description: The mount point of each Lustre file system, by its name.
        type: dict
      metrics_watched:
        description: >-
          What the source `faults` reads for the alerts. It has lists of services, mounts, shares, disks and certificates, the start of the paths of
          backups, and reads_xid.
        type: dict
    examples: |
      - name: The hosts report to Ganglia and Prometheus
        hosts: all
        become: true
        vars:
          metrics_server: ganglia.example.org
          metrics_cluster: compute
          metrics_prometheus: true
        roles:
          - motley.hpc.metrics

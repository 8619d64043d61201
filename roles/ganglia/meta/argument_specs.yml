---
argument_specs:
  main:
    short_description: Runs Ganglia's receivers, gmetad and web pages
    description:
      - The pages are at `/ganglia`, behind a password. Hosts send their metrics to it with the role metrics.
      - >-
        In a site, the host with the role monitor gets it, unless `monitoring.ganglia` is false. It follows `monitoring`, and has a cluster for each
        node type.
    options:
      ganglia_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      ganglia_grid:
        description: The name that the pages show above all clusters.
      ganglia_clusters:
        description: Ganglia's clusters. Each has a name, the port of its receiver, and has_gpus and has_slurm, which choose its graphs.
        type: list
        elements: dict
      ganglia_senders:
        description: The subnets that may send metrics, separated by spaces, or all.
      ganglia_allow:
        description: The subnets that may open the pages, over HTTPS. The host itself always may.
        type: list
        elements: str
      ganglia_certificate:
        description: The path on the host of the TLS certificate with its chain. Empty for a self-signed one.
      ganglia_key:
        description: The path on the host of the certificate's private key.
      ganglia_readers:
        description: The addresses that may query gmetad, from a port below 1024.
        type: list
        elements: str
      ganglia_user:
        description: The user name for signing in to the pages.
      ganglia_password:
        description: The password for signing in to the pages. In a site, an empty one stands for the secret ganglia_password.
        required: true
        no_log: true
    examples: |
      - name: Ganglia runs on the head node, and shows that node's metrics
        hosts: head1
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          ganglia_password: "{{ lookup('ansible.builtin.password', 'secrets/ganglia_password') }}"
          ganglia_clusters:
            - {name: servers, port: 8700, has_gpus: false, has_slurm: false}
          metrics_server: 127.0.0.1
          metrics_port: 8700
          metrics_cluster: servers
        roles:
          - motley.hpc.ganglia
          - motley.hpc.metrics

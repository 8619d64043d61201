---
argument_specs:
  main:
    short_description: Runs munge with the cluster's key
    description:
      - Slurm authenticates every message with munge, so all hosts of a cluster need the same key.
      - In a site, every host that runs Slurm gets it, and so does the database host. The key is the site's secret `munge_key`.
    options:
      munge_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      munge_key:
        description: The key, in base64. It must be the same on every host.
        required: true
        no_log: true
      munge_uid:
        description: The uid and gid of the user munge, if that user does not exist yet.
        type: int
    examples: |
      - name: Every host has the same munge key
        hosts: all
        become: true
        vars:
          # The lookup makes up a secret on the first run, and keeps it in secrets/ beside the playbook.
          munge_key: "{{ lookup('ansible.builtin.password', 'secrets/munge_key', length=64) | b64encode }}"
        roles:
          - motley.hpc.munge

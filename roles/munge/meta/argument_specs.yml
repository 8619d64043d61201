---
argument_specs:
  main:
    short_description: Runs munge with the cluster's key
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

---
argument_specs:
  main:
    short_description: Runs sssd, so that the host knows the users of an LDAP directory or of Active Directory
    description:
      - Give either `sssd_uris` and `sssd_base`, for LDAP over TLS, or `sssd_domain`, which the host then joins.
      - In a site that has `users.ldap`, the hosts that run Slurm get it, and so do file servers and the database host. With `users.ad`, every host does.
    options:
      sssd_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      sssd_uris:
        description: The URIs of the LDAP servers. Not needed with `sssd_domain`.
        required: true
        type: list
        elements: str
      sssd_base:
        description: The search base. Not needed with `sssd_domain`.
        required: true
      sssd_bind_dn:
        description: The account to bind as. Empty to bind anonymously.
      sssd_bind_password:
        description: The password of that account. Without a site it is required if there is such an account.
        no_log: true
      sssd_ca_file:
        description: The path on the admin's machine of the CA certificate. Empty to use the host's own trusted ones.
      sssd_options:
        description: Further keys for the domain section of sssd.conf.
        type: dict
      sssd_domain:
        description: The DNS name of the Active Directory domain, in lower case.
      sssd_servers:
        description: Its domain controllers. Empty for those that DNS names.
        type: list
        elements: str
      sssd_join_user:
        description: An account that may join computers to the domain.
      sssd_join_password:
        description: Its password. A host that has joined needs none.
        no_log: true
      sssd_ou:
        description: The DN of the unit that gets the computer's account. Empty for the domain's default.
      sssd_prefix:
        description: Put before the host's name in the domain.
      sssd_host_domain:
        description: The host's own DNS domain. Empty for that of the directory.
      sssd_id_mapping:
        description: Whether sssd derives the ids. With false they come from uidNumber and gidNumber.
        type: bool
      sssd_homes:
        description: The folder that holds the homes of the domain's users.
      sssd_admitted:
        description: The domain's users and groups whom the console and su admit. Empty for all. The role `users` does the same for sshd.
        type: list
        elements: str
      sssd_knows_everyone:
        description: Whether a daemon here looks up every user at once, as slurmctld does. sssd then keeps its cache fresh in the background.
        type: bool
      sssd_runs_jobs:
        description: Whether to install the prolog that gives a job's user a name while the domain is down.
        type: bool
      sssd_slurm_conf_dir:
        description: The folder that holds slurm.conf.
    examples: |
      - name: The hosts know the users of our directory
        hosts: all
        become: true
        vars:
          sssd_uris: ["ldaps://ldap.example.org"]
          sssd_base: dc=example,dc=org
        roles:
          - motley.hpc.sssd

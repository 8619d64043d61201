---
argument_specs:
  main:
    short_description: Keeps Slurm's accounts and users' homes in step with the directory's groups
    description:
      - A timer queries the directory, and needs no Ansible. An empty or failed answer removes nobody. The host needs the role `sssd` first.
      - >-
        In a site, the serving controller gets it if accounts follow groups. With `users.ad` or such accounts, so do the host that makes the homes, and the
        login nodes and Slurm's other servers, whose cache it fills.
    options:
      members_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      members_slurm_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      members_slurm_conf_dir:
        description: The folder that holds slurm.conf.
      members_domain:
        description: The Active Directory domain that the host has joined. Empty for LDAP.
      members_servers:
        description: Its domain controllers. Empty for those that DNS names.
        type: list
        elements: str
      members_allowed:
        description: In that domain, the groups and users that may use the cluster.
        type: list
        elements: str
      members_uris:
        description: The URIs of the LDAP servers.
        type: list
        elements: str
      members_base:
        description: Their search base.
      members_bind_dn:
        description: The account to bind as. Empty to bind anonymously.
      members_bind_password:
        description: The password of that account.
        no_log: true
      members_has_own_ca:
        description: Whether the role `sssd` has installed a CA certificate for those servers.
        type: bool
      members_groups:
        description: With LDAP, the groups whose members get a home.
        type: list
        elements: str
      members_patterns:
        description: Patterns of further such groups.
        type: list
        elements: str
      members_homes:
        description: >-
          Where homes are made. It has the `folder` that holds them, the `place` where this host has that folder, and a `mount` that must be there, or an
          empty one. Empty to make none.
        type: dict
      members_keeps_accounts:
        description: Whether the timer updates the accounts that the role `policy` has applied on this host.
        type: bool
      members_caches:
        description: Whether it looks each member up once, so that they can log in while the directory is down.
        type: bool
      members_seconds:
        description: The seconds from the end of one round to the next. It is 90 where the timer keeps accounts or homes.
        type: int
    examples: |
      - name: The members of physics get a home
        hosts: all
        become: true
        vars:
          sssd_uris: ["ldaps://ldap.example.org"]
          sssd_base: dc=example,dc=org
          members_uris: "{{ sssd_uris }}"
          members_base: "{{ sssd_base }}"
          members_groups: [physics]
          members_homes: {folder: /home, place: /home, mount: ""}
        roles:
          - motley.hpc.sssd
          - motley.hpc.members

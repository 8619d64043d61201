---
argument_specs:
  main:
    short_description: Runs sssd, so that the host knows the users of an LDAP directory
    description:
      - It looks users up and checks their passwords over TLS.
      - In a site that has `users.ldap`, the hosts that run Slurm get it, and so do file servers and the database host.
    options:
      sssd_os:
        description: The host's OS and major version, like debian13. Without a site it comes from the facts.
      sssd_uris:
        description: The URIs of the LDAP servers.
        type: list
        elements: str
        required: true
      sssd_base:
        description: The search base.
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
    examples: |
      - name: The hosts know the users of our directory
        hosts: all
        become: true
        vars:
          sssd_uris: ["ldaps://ldap.example.org"]
          sssd_base: dc=example,dc=org
        roles:
          - motley.hpc.sssd

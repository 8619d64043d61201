---
argument_specs:
  main:
    short_description: Sets the host's name, and keeps a block of lines in /etc/hosts
    description:
      - Lines outside the block stay as they are.
      - In a site, every host gets it, unless `names.managed` is false. The lines come from the groups' `interfaces`, `names.domain` and `names.extra`.
    options:
      names_hostname:
        description: The host's short name. Empty to leave the name as it is.
      names_hosts:
        description: The lines for /etc/hosts. Empty to leave the file as it is.
    examples: |
      - name: Each host has its name from the inventory, and knows the others
        hosts: all
        become: true
        vars:
          names_hosts: |
            10.1.0.1 head1
            10.1.0.11 node1
            10.1.0.12 node2
        roles:
          - motley.hpc.names

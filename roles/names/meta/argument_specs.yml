---
argument_specs:
  main:
    short_description: Sets the host's name, and keeps a block of lines in /etc/hosts
    options:
      names_hostname:
        description: The host's short name. Empty to leave the name as it is.
      names_hosts:
        description: The lines for /etc/hosts. Empty to leave the file as it is.

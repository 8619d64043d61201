---
argument_specs:
  main:
    short_description: Makes local users and groups, with the same ids on every host, and locks out those that are removed
    options:
      users_os:
        description: The OS and its major version, like debian13.
        type: str
      users_accounts:
        description: Each with name, uid and group, and optionally groups, comment, shell, home, only_at_creation, make_home_at and ssh_keys.
        type: list
        elements: dict
      users_groups:
        description: Each with name and gid.
        type: list
        elements: dict
      users_admins_only:
        description: Whether sshd refuses the site's users, except the admins.
        type: bool
      users_admins:
        description: Users and groups whom sshd admits even so, beside root and Ansible's user.
        type: list
        elements: str
      users_has_directory:
        description: Whether users also come from a directory. The rule then covers every account, not only users_accounts.
        type: bool

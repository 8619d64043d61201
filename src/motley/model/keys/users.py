"""Local users and groups, and the site's LDAP directory."""

from typing import Annotated

from motley.model import values as v
from motley.model.keys.section import Section


class User(Section):
    uid: v.Id
    """The user id, which is the same on every host."""
    name: v.FullName = ""
    """The person's name."""
    group: v.Account | None = None
    """The primary group, from `users.groups`. Default: one named after the user, with gid = uid."""
    groups: v.Words[v.Account] = ()
    """Further groups, from `users.groups`."""
    home: v.HostPath | None = None
    """Default: /home/NAME."""
    shell: v.HostPath = "/bin/bash"
    """The login shell."""
    keys: v.Several[v.PublicKey] = ()
    """SSH public keys, valid beside the user's own authorized_keys."""


class UserGroup(Section):
    gid: v.Id
    """The group id, which is the same on every host."""


class Ldap(Section):
    uri: v.Words[v.LdapUrl]
    """One or more servers. ldap:// uses StartTLS."""
    base: v.Text
    """The search base."""
    bind_dn: v.Text | None = None
    """The DN to bind as. Its password is the secret ldap_bind_password. Default: bind anonymously."""
    ca_file: v.Text | None = None
    """The CA certificate, in the site folder. Default: the system's."""
    options: dict[v.SettingKey, Annotated[v.Text, v.schema("string", "number", "boolean")]] = {}
    """Keys for the domain section of sssd.conf."""


class Users(Section):
    local: dict[v.Account, User] = {}
    """Accounts made on every host."""
    groups: dict[v.Account, UserGroup] = {}
    """Unix groups made on every host."""
    create_homes: bool = True
    """False: home folders are left to the site."""
    ldap: Ldap | None = None
    """The site's LDAP directory, which hosts use through sssd."""

"""Local users and groups, and the site's directory."""

from typing import Annotated

from pydantic import AfterValidator, Field

from motley.model import values as v
from motley.model.keys.section import Section

GROUP_NAME = r"\w([\w. -]{0,62}[\w.-])?"
SssdOptions = dict[v.SettingKey, Annotated[v.Text, v.schema("string", "number", "boolean")]]
# sssd gives Active Directory's names in lower case.
AdName = Annotated[
    str,
    v.matching(GROUP_NAME, "a user's or group's name", "give it without a domain, like hpc-users"),
    AfterValidator(str.lower),
]
AdDomain = Annotated[
    str,
    v.matching(
        r"[A-Za-z0-9-]{1,63}(\.[A-Za-z0-9-]{1,63}){1,9}", "a DNS domain", "write it like ad.example.org"
    ),
    AfterValidator(str.lower),
]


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
    options: SssdOptions = {}
    """Keys for the domain section of sssd.conf."""


class ActiveDirectory(Section):
    domain: AdDomain
    """The domain that every host joins, like ad.example.org."""
    allow: Annotated[v.Words[AdName], Field(min_length=1)]
    """The groups and users that may log in to login nodes, and to the nodes of their jobs."""
    join_user: Annotated[str, v.matching(r"\w[\w.-]{0,63}", "a user's name", "leave out the domain")] = (
        "Administrator"
    )
    """An account that may join computers to the domain. Its password is the secret ad_join_password."""
    ou: v.Text | None = None
    """The DN of the unit that gets the computers' accounts. Default: the domain's Computers."""
    prefix: Annotated[str, v.matching(r"[A-Za-z][A-Za-z0-9-]{0,9}", "a prefix", "write it like hpc-")] = ""
    """Put before each host's name in the domain, where a name like db1 may be taken."""
    servers: v.Words[v.Server] = ()
    """The full names of domain controllers. Default: those that DNS names."""
    id_mapping: bool = True
    """False: ids come from the directory's uidNumber and gidNumber. By default sssd derives them."""
    homes: v.HostPath = "/home"
    """The folder that holds each user's home."""
    options: SssdOptions = {}
    """Keys for the domain section of sssd.conf."""


def computer_name(host: str, prefix: str) -> str:
    """In Active Directory. NetBIOS has room for 15 letters."""
    return f"{prefix}{host.partition('.')[0]}"[:15].upper()


class Users(Section):
    local: dict[v.Account, User] = {}
    """Accounts made on every host."""
    groups: dict[v.Account, UserGroup] = {}
    """Unix groups made on every host."""
    create_homes: bool = True
    """False: home folders are left to the site."""
    ldap: Ldap | None = None
    """The site's LDAP directory, which hosts use through sssd."""
    ad: ActiveDirectory | None = None
    """In place of `ldap`: the site's Active Directory, which hosts join and use through sssd."""

    @property
    def has_directory(self) -> bool:
        return bool(self.ldap or self.ad)

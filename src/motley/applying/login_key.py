"""Lets Motley know the login nodes by the key that they share, before it gives them that key."""

from motley.derive.cluster_ssh import LOGIN_KEY, known_login_keys, own_names
from motley.engine.secrets import SecretStore, public_key
from motley.model.site import Site


def trust_login_key(site: Site) -> None:
    """An earlier key stays listed, as a host has it until the run gets there."""
    if not (file := known_login_keys(site)):
        return
    before = file.read_text() if file.exists() else ""
    keys = [line.split(" ", 1)[1] for line in before.splitlines() if " " in line]
    keys.append(public_key(SecretStore.of(site).obtain(LOGIN_KEY)))
    names = [
        name for host in site.hosts.values() if host.profile.group.alias for name in own_names(site, host)
    ]
    # With any port.
    patterns = ",".join(dict.fromkeys(each for name in names for each in (name, f"[{name}]:*")))
    if (text := "".join(f"{patterns} {key}\n" for key in dict.fromkeys(keys))) != before:
        file.write_text(text)

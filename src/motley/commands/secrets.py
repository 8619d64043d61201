"""The site's secrets."""

import getpass
import sys

from motley.commands.common import command, open_site, site_file
from motley.model.errors import BadInput, suggest
from motley.model.load import load_site


@command("show", name="ganglia_password or database_password.")
def show_secret(site: str = ".", name: str | None = None) -> None:
    """Print a password that Motley made up."""
    from motley.engine.secrets import MADE_UP_PASSWORDS, SecretStore

    if name not in MADE_UP_PASSWORDS:
        raise BadInput(f"--name: {suggest(name or '', MADE_UP_PASSWORDS)}")
    if (value := SecretStore.of(open_site(site)).read(name)) is None:
        raise BadInput(f"the site has no {name} yet; `apply` makes it")
    print(value.decode())


@command(
    "set",
    name="munge_key, jwt_key, database_password, ganglia_password, ldap_bind_password, "
    "ad_join_password, mail_password, alerts_webhook, oidc_client_secret or bmc_password.",
)
def set_secret(site: str = ".", name: str | None = None) -> None:
    """Store a secret, read from standard input, in the site's vault."""
    from motley.engine.secrets import SECRETS, SecretStore

    # `provision --csv` keeps that one, as JSON.
    names = [each for each in SECRETS if each != "bmc_passwords"]
    if name is None or name not in names:
        raise BadInput(f"--name: {suggest(name or '', names)}")
    # Blank machines need their BMCs' password before `discover` can read their hardware.
    store = SecretStore.of(load_site(site_file(site), is_sketch=True))
    value = getpass.getpass(f"{name}: ").encode() if sys.stdin.isatty() else sys.stdin.buffer.read(2**16)
    store.write(name, value)
    print(f"Stored {store.folder / name}, encrypted with the password in {store.password_file}")

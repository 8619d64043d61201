"""The site's secrets: one ansible-vault file each, made on first use."""

import codecs
import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, get_file_vault_secret, is_encrypted
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_ssh_private_key,
)

from motley.derive.inventory import secret_store
from motley.model.errors import BadInput
from motley.model.site import Site

# By name: the least and the most bytes.
SECRETS = {
    "munge_key": (32, 1024),
    "ganglia_password": (12, 255),
    "ldap_bind_password": (1, 1024),
    "ad_join_password": (1, 1024),
    "mail_password": (1, 1024),
    "alerts_webhook": (8, 2048),
    "ssh_authority": (64, 2**14),
    "login_host_key": (64, 2**14),
    "oidc_client_secret": (1, 1024),
    "database_password": (1, 255),
    "jwt_key": (32, 1024),
    "backup_key": (32, 32),
    "bmc_password": (1, 255),
    # JSON, by host.
    "bmc_passwords": (2, 2**24),
}
GENERATED_BYTES = {"munge_key": 128, "jwt_key": 32, "backup_key": 32}
MADE_UP_PASSWORDS = ("ganglia_password", "database_password")
SSH_KEYS = ("ssh_authority", "login_host_key")


@dataclass(frozen=True)
class SecretStore:
    folder: Path
    password_file: Path
    # Passwords that Ansible was given, as (vault id, secret).
    given: Sequence[tuple[str, Any]] = ()

    @classmethod
    def of(cls, site: Site) -> "SecretStore":
        """Ansible's own setting for the password file comes first, as it does in a playbook."""
        store = secret_store(site)
        password_file = constants.config.get_config_value("DEFAULT_VAULT_PASSWORD_FILE")
        return cls(Path(store["folder"]), Path(password_file or store["password_file"]))

    def known_passwords(self) -> list[tuple[str, Any]]:
        if not self.password_file.exists():
            return list(self.given)
        try:
            secret = get_file_vault_secret(str(self.password_file), loader=DataLoader())
            secret.load()
        except AnsibleError as error:
            raise BadInput(f"{self.password_file}: {error}") from None
        return [*self.given, ("default", secret)]

    def stored(self) -> list[str]:
        return [name for name in SECRETS if (self.folder / name).exists()]

    def read(self, name: str) -> bytes | None:
        file = self.folder / name
        if not file.exists():
            return None
        if not is_encrypted(sealed := file.read_bytes()):
            raise BadInput(f"{file} is not encrypted; store it with `motley secret.set --name {name}`")
        return self.unseal(sealed, file)

    def unseal(self, sealed: bytes, file: Path) -> bytes:
        try:
            return bytes(VaultLib(self.known_passwords()).decrypt(sealed))
        except AnsibleError:
            state = "does not open" if self.password_file.exists() else "is missing, and is needed to open"
            hint = "put the site's password there, or set ANSIBLE_VAULT_PASSWORD_FILE"
            raise BadInput(f"the vault password {self.password_file} {state} {file}; {hint}") from None

    def peek(self, name: str) -> bytes:
        """One that is not stored yet is made up, and not kept."""
        if (value := self.read(name)) is not None:
            return value
        return made_up(name)

    def obtain(self, name: str) -> bytes:
        """Hosts ask side by side, and all must get the one value."""
        with self._locked():
            value = self.peek(name)
            if name not in self.stored():
                self._seal(name, value)
            return value

    def write(self, name: str, value: bytes) -> None:
        if name in SSH_KEYS:
            value = value.replace(b"\r\n", b"\n").removeprefix(codecs.BOM_UTF8).strip() + b"\n"
            public_key(value)
        elif name not in GENERATED_BYTES:
            # A password goes on one line of a config file.
            value = value.rstrip(b"\r\n")
            if not value.isascii() or not value.decode().isprintable() or value != value.strip():
                raise BadInput(f"{name} must be one line of ASCII text, with no space at either end")
        if name == "database_password" and {*b'"\\'} & {*value}:
            raise BadInput(f"{name} may hold no double quote or backslash, as slurmdbd.conf cannot")
        if name == "alerts_webhook" and not value.startswith((b"http://", b"https://")):
            raise BadInput(f"{name} must be a URL, like https://host/path")
        least, most = SECRETS[name]
        if not least <= len(value) <= most:
            raise BadInput(f"{name} must be {least} to {most} bytes long")
        with self._locked():
            self._seal(name, value)

    def ensure_password(self) -> bool:
        """Proves the password on what is stored; makes one for a site with no secret yet, and says so."""
        for name in self.stored():
            if is_encrypted((self.folder / name).read_bytes()):
                self.read(name)
        if self.known_passwords():
            return False
        self.password_file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        _write_private(self.password_file, secrets.token_urlsafe(32).encode() + b"\n")
        return True

    def _seal(self, name: str, value: bytes) -> None:
        self.ensure_password()
        passwords = self.known_passwords()
        _write_private(self.folder / name, VaultLib(passwords).encrypt(value, passwords[0][1]))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def made_up(name: str) -> bytes:
    if name in GENERATED_BYTES:
        return secrets.token_bytes(GENERATED_BYTES[name])
    if name in SSH_KEYS:
        return age_keys(secrets.token_bytes(32))[1].encode()
    if name in MADE_UP_PASSWORDS:
        return secrets.token_hex(16).encode()
    raise BadInput(f"the site has no secret {name}; store it with `motley secret.set --name {name}`")


def age_keys(backup_key: bytes) -> tuple[str, str]:
    """The public and the private one. age takes OpenSSH's."""
    key = Ed25519PrivateKey.from_private_bytes(backup_key)
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return public.decode(), key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()


def public_key(private: bytes) -> str:
    try:
        key = load_ssh_private_key(private, None).public_key()
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise BadInput("that is no private key in OpenSSH's format, or it has a passphrase") from None
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def _write_private(file: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".new-", delete=False) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    os.replace(stream.name, file)

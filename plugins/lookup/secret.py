from __future__ import annotations

import base64
import hashlib
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import VaultSecretsContext
from ansible.plugins.lookup import LookupBase

from motley.engine.secrets import SecretStore, age_keys
from motley.engine.state import REDACTED
from motley.model.errors import BadInput

DOCUMENTATION = """
name: secret
short_description: One of the site's secrets, in base64
description: Reads it from the site's vault, where one that can be made up is stored on first use.
options:
  _terms:
    description: The secret's name.
    required: true
  digest:
    description: Give its SHA-256 instead, or an empty string for one that is not stored yet.
    type: bool
    default: false
  optional:
    description: Give an empty string for one that is not stored.
    type: bool
    default: false
  recipient:
    description: Of backup_key, give the public key that age encrypts to.
    type: bool
    default: false
  sealed:
    description: Give one mapping of the names to their files, encrypted as they are.
    type: bool
    default: false
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        if "motley_secrets" not in variables:
            raise AnsibleError(f"no value for {terms[0]}: outside a Motley site, set the role's variable")
        if variables.get("motley_hides_secrets"):
            return [base64.b64encode(REDACTED.encode()).decode() for _ in terms]
        place = variables["motley_secrets"]
        given = VaultSecretsContext.current().secrets
        store = SecretStore(Path(place["folder"]), Path(place["password_file"]), given)
        try:
            if kwargs.get("digest"):
                return [
                    hashlib.sha256(value).hexdigest() if value else "" for value in map(store.read, terms)
                ]
            if kwargs.get("optional"):
                return [base64.b64encode(value or b"").decode() for value in map(store.read, terms)]
            # In a plan, what is not made yet differs from whatever a host has.
            values = list(map(store.peek if variables.get("motley_is_planning") else store.obtain, terms))
            if kwargs.get("sealed"):
                return [{name: (store.folder / name).read_text() for name in store.stored() if name in terms}]
            if kwargs.get("recipient"):
                return [age_keys(value)[0] for value in values]
            return [base64.b64encode(value).decode() for value in values]
        except BadInput as error:
            raise AnsibleError(str(error)) from None

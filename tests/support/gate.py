"""A host's accounts and a PAM for the gate's unit tests. The lab's tests use the real ones."""

import json
import pwd
import sys
from types import SimpleNamespace

from motley_portal.gate import accounts, conversation, oidc, passwords

# Each step is [style, text, the answer that it wants]. The account check refuses the user `barred`.
PAM = """
import json, sys
_, name, _, authenticates = json.loads(input())
is_right = name != "barred"
for style, text, wanted in json.loads(sys.argv[1]) if authenticates else ():
    print(json.dumps([style, text]), flush=True)
    if style < 3:
        answer = json.loads(input())
        open(sys.argv[2], "a").write(answer + "\\n")
        is_right &= answer == wanted
sys.exit(not is_right)
"""
PASSWORD, CODE = [1, "Password: ", "right"], [1, "One-time password (OATH) for `alice': ", "123456"]


class Host:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch, self.time = folder, monkeypatch, 0.0
        self.uids = {"root": 0, "slurm": 999, "alice": 2001, "bob": 2002, "barred": 2003}
        self.shell, self.sign_in = "/bin/bash", {"passwords": True, "oidc": {}}
        monkeypatch.setattr(pwd, "getpwnam", self._account)
        monkeypatch.setattr(accounts, "SHADOW", folder / "shadow")
        monkeypatch.setattr(accounts, "LOCKED_OUT", folder)
        settings = SimpleNamespace(least_uid=1000, sign_in=self.sign_in)
        for module in (accounts, oidc, passwords):
            monkeypatch.setattr(module, "settings", lambda: settings)
        self.pam_asks(PASSWORD)

    def _account(self, name):
        """As a directory does, it knows other spellings."""
        name = name.lower().partition("@")[0]
        return SimpleNamespace(pw_name=name, pw_uid=self.uids[name], pw_shell=self.shell)

    def now(self):
        return self.time

    def pam_asks(self, *steps):
        program = (sys.executable, "-IS", "-c", PAM, json.dumps(steps), self.folder / "told")
        self._monkeypatch.setattr(conversation, "PROGRAM", program)

    def told_to_pam(self):
        return (self.folder / "told").read_text().splitlines()

    def shadow_of_alice(self, password, expires_on=""):
        (self.folder / "new").write_text(f"alice:{password}:20000:0:99999:7::{expires_on}:\n")
        (self.folder / "new").replace(self.folder / "shadow")
        accounts._shadow.cache_clear()

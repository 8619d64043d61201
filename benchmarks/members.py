"""Times rounds over 20,000 users in 1,000 groups, in `lab.up --site university`. They are left there."""

import subprocess
import time

from motley.lab import outside
from motley.lab.places import container

GROUPS, USERS_IN_EACH, MOVERS = 1000, 20, 100
POPULATE = f"""
from samba.auth import system_session
from samba.param import LoadParm
from samba.samdb import SamDB
settings = LoadParm()
settings.load_default()
db = SamDB(session_info=system_session(), lp=settings)
place = f"CN=Users,{{db.domain_dn()}}"
db.transaction_start()
for group in range({GROUPS}):
    users = [f"u{{group}}x{{user}}" for user in range({USERS_IN_EACH})]
    for name in users:
        # 544: a normal account that needs no password.
        own = dict(objectClass="user", sAMAccountName=name, userAccountControl="544")
        db.add(own | dict(dn=f"CN={{name}},{{place}}"))
    members, name = [f"CN={{name}},{{place}}" for name in users], f"hpc-p{{1000 + group}}"
    db.add(dict(dn=f"CN={{name}},{{place}}", objectClass="group", sAMAccountName=name, member=members))
added = "".join(f"member: CN=hpc-p{{1000 + group}},{{place}}\\n" for group in range({GROUPS}))
db.modify_ldif(f"dn: CN=hpc-users,{{place}}\\nchangetype: modify\\nadd: member\\n{{added}}")
db.transaction_commit()
"""


def on(host: str, *words: str) -> str:
    return subprocess.check_output(["podman", "exec", container(host), *words], text=True)


def timed(name: str) -> str:
    started, printed = time.monotonic(), on("ctl1", "motley-members")
    print(f"{name:32} {time.monotonic() - started:6.1f} s", flush=True)
    return printed


def main() -> None:
    for host in ("ctl1", "web1", "login1", "login2"):
        on(host, "systemctl", "stop", "motley-members.timer")
    if "hpc-p1000" not in on(outside.NAME, "samba-tool", "group", "list").split():
        on(outside.NAME, "python3", "-c", POPULATE)
    timed("the first round")
    while timed("another round"):
        pass
    associations = on("ctl1", "sacctmgr", "-nP", "show", "association", "format=user").split()
    assert len(associations) > GROUPS * USERS_IN_EACH
    movers = ",".join(f"u{group}x0" for group in range(1, MOVERS + 1))
    for verb, name in (("addmembers", "join"), ("removemembers", "leave")):
        on(outside.NAME, "samba-tool", "group", verb, "hpc-p1000", movers)
        assert timed(f"a round in which {MOVERS} {name}")
    assert timed("the round that removes them")


if __name__ == "__main__":
    main()

"""A host for what lies outside a cluster: Samba's Active Directory, and a sink for mail and webhooks."""

import secrets
import shlex
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv4Network

from motley.engine.secrets import SecretStore
from motley.lab.containers import ContainerSpec, run_script
from motley.lab.images import NATIVE_ARCH, Image
from motley.lab.places import SHARED, STAND_INS, STATE, container
from motley.lab.process import execute
from motley.model.rules.accounts import named_accounts
from motley.model.site import Site

NAME, DOMAIN = "outside", "ad.motley.test"
INBOX, PASSWORD = STATE / "shared/inbox", STATE / "password"
PACKAGES = ("python3-aiosmtpd",), ("samba-ad-dc", "samba-ad-provision", "samba-dsdb-modules", "winbind")
SINK = f"""
[Service]
ExecStart=python3 {SHARED}/standin/mail_sink.py {SHARED}/inbox

[Install]
WantedBy=multi-user.target
"""
# Standard input has the password, and then a line for each user: their name, and their groups.
POPULATE = """
import sys
from samba.auth import system_session
from samba.param import LoadParm
from samba.samdb import SamDB
settings = LoadParm()
settings.load_default()
db = SamDB(session_info=system_session(), lp=settings)
password, *lines = sys.stdin.read().splitlines()
def is_new(name):
    return not db.search(db.domain_dn(), expression=f"(sAMAccountName={name})", attrs=[])
for user, *groups in (line.split(",") for line in lines):
    if is_new(user):
        db.newuser(user, password)
    for group in groups:
        if is_new(group):
            db.newgroup(group)
        if group.lower() != "domain users":
            db.add_remove_group_members(group, [user])
"""


def address_in(subnet: IPv4Network) -> IPv4Address:
    return subnet[2]


def webhook_url(subnet: IPv4Network) -> str:
    return f"http://{address_in(subnet)}:8080/"


def has_directory(site: Site) -> bool:
    return bool((ad := site.description.users.ad) and ad.domain == DOMAIN)


def container_for(site: Site, subnet: IPv4Network) -> list[ContainerSpec]:
    """None unless the site names it."""
    description, address = site.description, address_in(subnet)
    named = [
        description.mail and description.mail.relay.host,
        description.alerts and description.alerts.webhook,
    ]
    if not has_directory(site) and {str(address), webhook_url(subnet)}.isdisjoint(named):
        return []
    packages = PACKAGES[0] + PACKAGES[1] * has_directory(site)
    return [ContainerSpec(NAME, NAME, address, Image("debian13", NATIVE_ARCH, packages))]


def password() -> str:
    """Of every user in the lab."""
    if not PASSWORD.exists():
        PASSWORD.write_text(secrets.token_urlsafe(12))
    return PASSWORD.read_text()


def people(site: Site) -> dict[str, list[str]]:
    """Made-up users, with the groups that the site names."""
    description, policy = site.description, site.description.policy
    assert description.users.ad
    local = {*description.users.local, *description.users.groups, "root"}
    named = {user for each in policy.accounts.values() for user in (*each.named_users, *each.coordinators)}
    named |= {user for each in policy.reservations.values() for user in each.users}
    followed = [group.lower() for account in policy.accounts.values() for group in account.groups]
    followed += [name for _, name in named_accounts(site) if policy.pattern_of(name)]
    first, second = ([pattern.replace("*", digit) for pattern in policy.from_groups] for digit in "12")
    admins = [name.lower() for name in description.access.admins if name not in local | named]
    groups = [name for name in description.users.ad.allow if name not in named]
    return {name.lower(): groups for name in sorted(named - local)} | {
        "user1": [*groups, *followed, *first],
        "user2": [*groups, *first],
        "user3": [*groups, *second],
        "admin1": admins,
        "outsider1": [],
    }


def equip(site: Site, spec: ContainerSpec, hosts: list[str], say: Callable[[str], None]) -> None:
    """It is idempotent."""
    (folder := STATE / "shared/standin").mkdir(parents=True, exist_ok=True)
    shutil.copy(STAND_INS / "mail_sink.py", folder)
    unit = f"printf %s {shlex.quote(SINK)} >/etc/systemd/system/sink.service"
    run_script(NAME, f"{unit}; systemctl enable --quiet --now sink")
    if not has_directory(site):
        return
    say(f"Making the domain {DOMAIN}, with Samba")
    inside = ("podman", "exec", "--interactive", container(NAME))
    execute(*inside, "sh", "-c", "cat >/root/password", stdin=f"{password()}\n")
    script = (STAND_INS / "domain.sh").read_text()
    run_script(NAME, script, DOMAIN=DOMAIN, ADDRESS=spec.address, PASSWORD_FILE="/root/password")
    lines = (",".join([user, *dict.fromkeys(groups)]) for user, groups in people(site).items())
    execute(*inside, "python3", "-c", POPULATE, stdin="\n".join([password(), *lines]))
    if (store := SecretStore.of(site)).read("ad_join_password") != password().encode():
        store.write("ad_join_password", password().encode())
    resolving = f"echo nameserver {spec.address} >/etc/resolv.conf"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: run_script(name, resolving), hosts))

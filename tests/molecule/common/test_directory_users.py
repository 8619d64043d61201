"""Users from a real slapd, through the real sssd and sshd."""

import pytest

from in_lab import SSH, attempt, give_ssh_key, motley, on, restore, told
from motley.waiting import wait_until

SLAPD = """\
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile /srv/ldap/cert.pem
TLSCertificateKeyFile /srv/ldap/key.pem
database mdb
suffix dc=lab
directory /srv/ldap
rootdn cn=reader,dc=lab
rootpw "a {{pw}} #1"
require authc
"""
# bob is a local user too. The others get a copy of his key.
PEOPLE = {"bob": 2002, "dora": 30001, "erik": 30002}
PERSON = """\
dn: uid={name},dc=lab
objectClass: account
objectClass: posixAccount
uid: {name}
cn: {name}
uidNumber: {uid}
gidNumber: {uid}
homeDirectory: /home/{name}
loginShell: /bin/sh
"""
REST = """\
dn: dc=lab
objectClass: domain
dc: lab

dn: cn=keepers,dc=lab
objectClass: posixGroup
cn: keepers
gidNumber: 30100
memberUid: erik
"""
HOSTS = "head1,login1"


@pytest.fixture
def directory(draft):
    """Served by head1. The site names it, and its group `keepers` as admins."""
    quietly = "SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive"
    on("head1", f"apt-get -qq update; {quietly} apt-get -qq install --no-install-recommends slapd openssl")
    on("head1", "systemctl disable slapd; rm -rf /srv/ldap; mkdir /srv/ldap")
    certificate = "-subj /CN=head1 -addext subjectAltName=DNS:head1 -keyout key.pem -out cert.pem"
    on("head1", f"cd /srv/ldap; openssl req -x509 -newkey rsa:2048 -nodes {certificate}")
    entries = "\n".join([REST, *(PERSON.format(name=name, uid=uid) for name, uid in PEOPLE.items())])
    on("head1", f"cat >/srv/ldap/slapd.conf <<'END'\n{SLAPD}END")
    on("head1", f"slapadd -f /srv/ldap/slapd.conf <<'END'\n{entries}END")
    on("head1", "systemd-run --unit=test-ldap /usr/sbin/slapd -d0 -f /srv/ldap/slapd.conf -h ldap:///")
    draft.write("ca.pem", on("head1", "cat /srv/ldap/cert.pem") + "\n")
    ldap = {"uri": "ldap://head1", "base": "dc=lab", "bind_dn": "cn=reader,dc=lab", "ca_file": "ca.pem"}
    draft.data["users"]["ldap"] = ldap
    draft.data.setdefault("access", {})["admins"] = ["keepers"]
    stored = motley(
        "secret.set", "--site", draft.save(), "--name", "ldap_bind_password", stdin="a {{pw}} #1\n"
    )
    assert stored.returncode == 0, stored.stderr
    give_ssh_key("bob")
    for name in ("dora", "erik"):
        on(
            "login1",
            f"mkdir -p /home/{name}; cp -r /home/bob/.ssh /home/{name}; chown -R {PEOPLE[name]} /home/{name}",
        )
    # The portal's tests need it, and it goes with the local account.
    password = on("login1", "grep ^bob: /etc/shadow | cut -d: -f1,2")
    yield
    on("login1", f"echo '{password}' | chpasswd --encrypted")
    on("head1", "systemctl stop test-ldap; rm -r /home/dora /home/erik")


def logs_in(name, host):
    return attempt("login1", f"{SSH} -i /home/bob/.ssh/id_ed25519 {name}@{host} id -un").stdout == f"{name}\n"


@pytest.mark.long
@pytest.mark.usefixtures("directory")
def test_directory_admits_users_to_the_login_node_and_admins_everywhere_until_it_is_removed(draft):
    rules = "cat /etc/pam.d/common-auth /etc/pam.d/common-account /etc/nsswitch.conf"
    before = on("login1", rules)
    del draft.data["users"]["local"]["bob"]
    try:
        actions = told(draft.report("plan", HOSTS), "actions")
        assert "lock out user bob, unless the directory has them" in actions["login1"]
        report = draft.report("apply", HOSTS)
        assert "hand user bob over to the directory" in report["hosts"]["login1"]["changes"]
        with open(report["log"]) as log:
            assert "{{pw}}" not in log.read()
        assert [name for name in PEOPLE if logs_in(name, "login1")] == list(PEOPLE)
        assert [name for name in PEOPLE if logs_in(name, "head1")] == ["erik"]
        assert on("head1", "id -u dora; stat -c %U /home/bob").split() == ["30001", "bob"]
        assert on("login1", "srun --nodelist=cpu1 id -u", "bob") == "2002"
        assert not told(draft.report("plan", HOSTS), "actions")
        on("login1", f"{SSH} -f -i /home/bob/.ssh/id_ed25519 dora@login1 sleep 600 >/dev/null 2>&1")
        wait_until(lambda: attempt("login1", "pgrep --uid 30001 sleep").stdout, "dora's session")
    finally:
        changes = restore(HOSTS)["login1"]["changes"]
    assert "add user bob" in changes
    assert not attempt("login1", "pgrep --uid 30001; getent passwd dora").stdout
    assert (logs_in("dora", "login1"), logs_in("bob", "login1")) == (False, True)
    assert on("login1", rules).split() == before.split()


@pytest.mark.long
@pytest.mark.usefixtures("directory")
def test_directory_user_gets_a_scratch_folder_at_the_first_login(draft):
    on("login1", "mkdir -p /srv/shared/fast")
    bind = {"source": "/srv/shared/fast", "type": "none", "options": "bind"}
    draft.data["shares"]["fast"] = {"path": "/fast", "clients": ["login"], "user_scratch": True, **bind}
    try:
        draft.apply("login1")
        ssh = f"{SSH} -i /home/bob/.ssh/id_ed25519 dora@login1"
        assert on("login1", f"{ssh} stat -c %u:%a /fast/dora") == "30001:700"
        assert on("login1", f"{ssh} 'sh -lc \"printenv SCRATCH\"'") == "/fast/dora"
    finally:
        restore("login1")
    assert on("login1", "stat -c %u /srv/shared/fast/dora; rm -r /srv/shared/fast") == "30001"

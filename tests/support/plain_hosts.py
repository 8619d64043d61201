"""Hosts as a new user has them: reached by name, by a user with sudo whose login script prints."""

from contextlib import contextmanager

from in_lab import motley, on
from motley.lab.access import SSH_CONFIG
from motley.lab.places import RUNNING_SITE
from motley.model.load import load_site

ADMIN = """mkdir /var/home; useradd --shell /bin/bash --create-home --base-dir /var/home admin
cp -r /root/.ssh ~admin && chown -R admin: ~admin
sed -i '1i echo A login script speaks.' ~admin/.bashrc
echo 'admin ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/admin"""
NO_ROOT = "echo 'PermitRootLogin no' >/etc/ssh/sshd_config.d/0.conf && systemctl reload ssh"


@contextmanager
def plain_hosts(lab_site, hosts):
    """Gives the keys that a site needs for containers."""
    for words in (["lab.down"], ["lab.up", "--bare", "--site", lab_site]):
        assert not (done := motley(*words, seconds=1800)).returncode, done.stderr
    try:
        site = load_site(RUNNING_SITE / "cluster.yml")
        # A stand-in for DNS.
        names = "".join(f"{site.address(site.hosts[name])} {name}\n" for name in hosts)
        for name in hosts:
            on(name, f"echo '{names}' >>/etc/hosts; {ADMIN}; {NO_ROOT}")
        yield {
            "ssh": {"user": "admin", "config": str(SSH_CONFIG)},
            "repositories": {"proxy": site.description.repositories.proxy},
            "time": {"managed": False},
        }
    finally:
        motley("lab.down")

"""A Debian 13 under QEMU that plays run on, for what needs a kernel of its own. It has no way out."""

import subprocess
from contextlib import contextmanager

import yaml

from in_lab import run
from motley.waiting import wait_until
from newcomer import LOOPBACK, SSH_OPTIONS, free_ports, over_ssh, qemu_words

BASE = "linux-image-amd64,systemd-sysv,udev,dbus,openssh-server,iproute2,python3,ifupdown"
ADDRESS = "10.0.2.15"


class Guest:
    def __init__(self, folder):
        self.folder, self.port = folder, next(free_ports())

    def run(self, script):
        return over_ssh(self.folder, self.port, script)

    def reboot(self):
        self.run("touch /run/before; systemctl reboot")
        wait_until(lambda: not self.run("! test -e /run/before").returncode, "the reboot", 600)

    def play(self, *roles, **variables):
        """Returns Ansible's output."""
        variables |= {"ansible_port": self.port, "ansible_ssh_common_args": " ".join(SSH_OPTIONS)}
        variables |= {"ansible_ssh_private_key_file": f"{self.folder}/key"}
        play = {"hosts": "all", "vars": variables, "roles": [f"motley.hpc.{role}" for role in roles]}
        (file := self.folder / "play.yml").write_text(yaml.safe_dump([play]))
        return run("ansible-playbook", "-uroot", f"-i{LOOPBACK},", file).stdout


@contextmanager
def booted(folder, kernel_options="", cards=1, devices=()):
    """From the disk of `build_disk`, which stays as it is. Its cards are on one switch."""
    guest = Guest(folder)
    words = [*qemu_words(folder, f"net.ifnames=0 {kernel_options}"), "-snapshot", *devices]
    words += ["-netdev", f"user,id=n,restrict=on,ipv6=off,hostfwd=tcp:{LOOPBACK}:{guest.port}-{ADDRESS}:22"]
    words += ["-netdev", "hubport,id=up,hubid=0,netdev=n"]
    for card in range(cards):
        words += ["-netdev", f"hubport,id=p{card},hubid=0", "-device", f"virtio-net-pci,netdev=p{card}"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: not guest.run("true").returncode, "the guest's sshd", 600)
            yield guest
        finally:
            process.kill()

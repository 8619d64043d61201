"""A plain Debian 13 under QEMU, with a copy of the checkout. Its only way out is a package proxy."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Address
from itertools import islice

from motley.lab import machine, proxy
from motley.lab.daemon import Daemon, is_listening
from motley.lab.places import CACHE
from motley.lab.process import execute
from motley.waiting import wait_until
from samples import CHECKOUT

PACKAGES = "linux-image-amd64,systemd-sysv,udev,dbus,openssh-server,iproute2,git,python3-venv,ca-certificates"
LOOPBACK, PROXY_IN_GUEST = IPv4Address("127.0.0.1"), "10.0.2.100:3142"
# The guest reaches no Python registry, so the launcher makes its .venv while the disk is built.
EQUIP = """
set -e
mkdir "$1/root/motley"
git -C "$CHECKOUT" ls-files -z | tar -C "$CHECKOUT" --null -T - -c | tar -C "$1/root/motley" -x
cp /etc/ssl/certs/ca-certificates.crt "$1/etc/ssl/certs/" && cp /etc/hosts "$1/etc/"
chroot "$1" env HOME=/root PYTHONDONTWRITEBYTECODE= /root/motley/motley --version
printf '127.0.0.1 localhost laptop\\n' >"$1/etc/hosts"
echo laptop >"$1/etc/hostname" && : >"$1/etc/resolv.conf"
printf '[Match]\\nType=ether\\nKind=!*\\n[Network]\\nAddress=10.0.2.15/24\\n' \\
  >"$1/etc/systemd/network/card.network"
chroot "$1" systemctl enable systemd-networkd
"""
BOOTABLE = """\
install -D -m 600 "$FOLDER/key.pub" "$1/root/.ssh/authorized_keys"
cp "$1"/boot/vmlinuz-* "$FOLDER/kernel" && cp "$1"/boot/initrd.img-* "$FOLDER/initrd"
"""
SSH_OPTIONS = (
    *("-F/dev/null", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"),
    *("-oLogLevel=error", "-oConnectTimeout=20"),
)


def free_ports():
    """apt-cacher-ng takes none above 32767."""
    return (port for port in range(23142, 24000) if not is_listening(LOOPBACK, port))


def over_ssh(folder, port, script):
    login = ["ssh", *SSH_OPTIONS, f"-i{folder}/key", f"-p{port}", f"root@{LOOPBACK}"]
    return subprocess.run([*login, script], stdin=subprocess.DEVNULL, capture_output=True, text=True)


def qemu_words(folder, kernel_options=""):
    """For a guest of `build_disk`, without its network."""
    return [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-smp", "2", "-m", "4G"),
        *("-nodefaults", "-display", "none", "-serial", f"file:{folder}/console"),
        *("-kernel", folder / "kernel", "-initrd", folder / "initrd", "-device", "virtio-rng-pci"),
        *("-append", f"root=/dev/vda rw console=ttyS0 mitigations=off {kernel_options}"),
        *("-drive", f"file={folder}/disk,format=raw,if=virtio,cache=unsafe"),
    ]


def build_disk(folder, packages=PACKAGES, equip=EQUIP):
    machine.install_programs(print, (*machine.PACKAGES, "qemu-system-x86", "e2fsprogs"))
    execute("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
    execute(
        *("unshare", "--mount", "mmdebstrap", "--variant=important", f"--include={packages}"),
        *(
            "--dpkgopt=force-unsafe-io",
            proxy.OLD_LISTS,
            f"--customize-hook={equip}{BOOTABLE}",
            "trixie",
            folder / "root",
        ),
        variables={"CHECKOUT": str(CHECKOUT), "FOLDER": str(folder)},
    )
    execute("mke2fs", "-q", "-t", "ext4", "-d", folder / "root", folder / "disk", "12G")
    execute("rm", "-rf", "--one-file-system", folder / "root")


@contextmanager
def newcomers_machine(folder):
    """Gives a function that runs a shell command in the guest's checkout."""
    build_disk(folder)
    (packages := CACHE / "guest-packages").mkdir(parents=True, exist_ok=True)
    cache, (cache_port, ssh_port) = Daemon("the guest's package proxy", folder), islice(free_ports(), 2)
    settings = {"CacheDir": packages, "LogDir": folder, "BindAddress": LOOPBACK, "Port": cache_port}
    settings |= {"ForeGround": 1, "SocketPath": folder / "socket", "Proxy": os.environ.get("http_proxy", "")}
    network = f"user,id=n,restrict=on,ipv6=off,hostfwd=tcp:{LOOPBACK}:{ssh_port}-10.0.2.15:22"
    network += f",guestfwd=tcp:{PROXY_IN_GUEST}-cmd:socat - TCP:{LOOPBACK}:{cache_port}"

    def run(command):
        return over_ssh(
            folder, ssh_port, f"export http_proxy=http://{PROXY_IN_GUEST}; cd motley && {command}"
        )

    with ExitStack() as stack:
        cache.start(
            ["apt-cacher-ng", *(f"{key}={value}" for key, value in settings.items())], LOOPBACK, cache_port
        )
        stack.callback(cache.stop)
        words = [*qemu_words(folder), "-netdev", network, "-device", "virtio-net-pci,netdev=n"]
        stack.callback(stack.enter_context(subprocess.Popen(words, stdin=subprocess.DEVNULL)).kill)
        wait_until(lambda: not run("true").returncode, "the guest's sshd", 900)
        yield run

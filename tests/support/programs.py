"""The Debian packages that tests need on the machine itself. Run as a script, it installs them all."""

import os

from motley.lab.machine import install_programs

BROWSER = ("chromium",)
GUESTS = ("qemu-system-x86", "qemu-system-arm", "ovmf", "qemu-efi-aarch64", "openipmi", "ipmitool")


def plain_environment():
    """As a user's shell has it, without the settings that `motley test` gives Ansible."""
    return {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}


if __name__ == "__main__":
    install_programs(print, BROWSER + GUESTS)

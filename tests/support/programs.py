"""The Debian packages that tests need on the machine itself. Run as a script, it installs them all."""

from motley.lab.machine import install_programs

BROWSER = ("chromium",)
GUESTS = ("qemu-system-x86", "qemu-system-arm", "ovmf", "qemu-efi-aarch64", "openipmi", "ipmitool")

if __name__ == "__main__":
    install_programs(print, BROWSER + GUESTS)

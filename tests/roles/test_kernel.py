"""GRUB is real. The kernel's package and the disk are stand-ins, and nothing is booted."""

PINNED = "6.12.57+deb13-amd64"


def test_grub_offers_the_pinned_kernel_and_still_boots_the_running_one(host):
    running, menu = host.check_output("uname -r"), host.file("/boot/grub/grub.cfg").content_string
    assert f"gnulinux-{PINNED}-advanced" in menu
    assert 'set default="${saved_entry}"' in menu
    assert f">gnulinux-{running}-advanced" in host.check_output("grub-editenv - list")


def test_grub_chooses_again_once_the_pin_ends(host, rerun):
    rerun(kernel_release="")
    assert "saved_entry" not in host.check_output("grub-editenv - list")

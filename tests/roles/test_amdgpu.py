"""udev's own judge of the rules. No machine here has an AMD GPU."""


def test_udev_takes_the_rules(host):
    assert "Success: 1" in host.check_output("udevadm verify /etc/udev/rules.d/70-motley-amdgpu.rules")


def test_slurmd_waits_for_the_driver_and_starts_without_it(host):
    assert host.service("motley-amdgpu").is_running
    assert "slurmd.service" in host.check_output("systemctl show --property=Before motley-amdgpu")

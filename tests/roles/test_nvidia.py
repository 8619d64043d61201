"""Debian's driver packages are real, but not compiled or loaded. nvidia-smi and the GPUs are stand-ins."""


def layout(host):
    return [line.split()[1] for line in host.check_output("nvidia-smi -L").splitlines() if "  MIG" in line]


def test_driver_is_installed_without_adding_non_free_to_the_sources(host):
    assert host.package("nvidia-kernel-dkms").is_installed
    assert "non-free" not in host.check_output("apt-get indextargets")


def test_gpus_are_set_up_now_and_at_boot(host):
    assert host.service("motley-gpus").is_enabled
    # The stand-in forgets what a reboot would undo.
    for command in ("true", "rm /run/standin-gpus-made.json; systemctl restart motley-gpus"):
        host.check_output(command)
        assert layout(host) == ["3g.20gb", "3g.20gb"]
        assert host.check_output("nvidia-smi -q -x").count("<persistence_mode>Enabled") == 2


def test_health_check_reports_a_lost_gpu(host):
    assert host.check_output("motley-node faults") == "healthy"
    host.check_output("""echo '{"0": {"lost": true}}' >/run/standin-gpus.json""")
    assert "1 of 2 GPUs, without /dev/nvidia0" in host.run("motley-node faults").stdout

"""Logins through the real sshd, systemd and kernel."""

import pytest

SSH = "ssh -o StrictHostKeyChecking=no localhost"
GRAB = 'python3 -c \'bytearray(b"x") * ({} << 20); print("had it")\''


@pytest.fixture(scope="module")
def over_ssh(alice):
    alice("ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp .ssh/id_ed25519.pub .ssh/authorized_keys")
    return lambda command: alice(f"{SSH} <<'END'\n{command}\nEND")


def test_login_cannot_pass_its_memory(over_ssh):
    assert "had it" in over_ssh(GRAB.format(100)).stdout
    assert "had it" not in over_ssh(GRAB.format(300)).stdout


def test_users_slice_has_the_cpu_limit_and_roots_has_none(host, over_ssh):
    show = "systemctl show --value --property=CPUQuotaPerSecUSec user-{}.slice".format
    assert over_ssh(show(2001)).stdout.split()[-1] == "1s"
    assert host.check_output(show(0)) == "infinity"

"""Logins through the real sshd and systemd. In the long test `guest-kernel`, the limits hold."""

import pytest

SSH = "ssh -o StrictHostKeyChecking=no localhost"


@pytest.fixture(scope="module")
def over_ssh(alice):
    alice("ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp .ssh/id_ed25519.pub .ssh/authorized_keys")
    return lambda command: alice(f"{SSH} <<'END'\n{command}\nEND")


def test_users_slice_has_the_limits_and_roots_has_none(host, over_ssh):
    show = "systemctl show --value --property=CPUQuotaPerSecUSec,MemoryMax user-{}.slice".format
    assert over_ssh(show(2001)).stdout.split()[-2:] == ["1s", str(200 << 20)]
    assert host.check_output(show(0)).split() == ["infinity", "infinity"]

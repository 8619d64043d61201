"""The fast way finds and mends all that `--full` would."""

import pytest

from damage import require_all_damage_mended
from in_lab import on, restore, told, wait_until_idle


@pytest.mark.parametrize("hosts", ["cpu2", pytest.param("gpu1 login1 head1", marks=pytest.mark.long)])
def test_damage_to_every_role_is_found_and_mended(draft, hosts):
    require_all_damage_mended(draft, hosts.split())
    wait_until_idle(hosts.split()[0])


@pytest.mark.long
def test_group_vars_reach_just_the_hosts_whose_files_they_change(draft):
    draft.write(
        "group_vars/cpu.yml",
        "slurmd_kept_logs: '{{ weeks }}'\nweeks: '{{ 7 if inventory_hostname is search(\"2\") else 12 }}'",
    )
    assert told(draft.report("plan"), "files", "daemons", "actions") == {
        "cpu2": {"write /etc/logrotate.d/slurmd"}
    }
    assert [name for name, host in draft.apply().items() if host["status"] != "ok"] == ["cpu2"]
    assert "rotate 7" in on("cpu2", "cat /etc/logrotate.d/slurmd")
    restore("cpu2")

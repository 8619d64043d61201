"""What needs a restart of LNet, and damage to its roles."""

import pytest

from damage import require_all_damage_mended
from in_lab import on, restore, told, wait_until_idle


@pytest.mark.long
def test_roll_spares_the_last_router(draft):
    draft.data["lustre"]["tunables"] = {"o2ib2": {"peer_credits": 16}}
    for router in ("rtr1", "rtr2"):
        on(router, "lnetctl set routing 0")
    assert "last working router of" in draft.report("roll", "rtr3", 1)["skipped"]["rtr3"]
    restore("rtr1,rtr2,rtr3")


@pytest.mark.long
@pytest.mark.parametrize("hosts", ["cpu3", "cpu3,rtr3"])
def test_roll_restarts_lnet(draft, hosts):
    draft.data["lustre"]["tunables"] = {"o2ib2": {"peer_credits": 16}}
    for number in (16, 8):
        assert draft.report("roll", hosts)["done"] == hosts.split(",")
        assert f"peer_credits: {number}" in on("cpu3", "mountpoint /lustre && lnetctl net show -v")
        draft.data["lustre"].pop("tunables", None)


@pytest.mark.long
def test_missing_route_is_found_and_mended(draft):
    on("cpu1", "lnetctl route del --net o2ib --gateway 10.214.3.52@o2ib1")
    (action,) = told(draft.report("plan", "cpu1"), "actions")["cpu1"]
    assert action.startswith("lnetctl route add --net o2ib --gateway 10.214.3.52@o2ib1")
    assert restore("cpu1")["cpu1"]["changes"] == [action]


@pytest.mark.long
def test_damage_to_every_role_is_found_and_mended(draft):
    require_all_damage_mended(draft, ["cpu3"])
    wait_until_idle("cpu3")

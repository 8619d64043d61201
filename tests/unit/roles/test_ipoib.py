"""Which card gets which name. The lab's stand-in cards are not IPoIB, so this is tested here."""

import importlib.util
import sys
from ipaddress import IPv4Interface

import pytest

from samples import CHECKOUT

spec = importlib.util.spec_from_file_location("ipoib", CHECKOUT / "roles/fabric/files/ipoib.py")
ipoib = sys.modules["ipoib"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(ipoib)

OPA = {"device": "ib0", "kind": "omnipath", "address": "10.2.0.21/16"}
IB = {"device": "ib1", "kind": "infiniband", "address": "10.3.0.21/16"}


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """Lays out /sys/class/net as the kernel does."""

    def add(**named):
        for name, (pci, driver, port) in named.items():
            (card := tmp_path / "pci" / pci).mkdir(parents=True, exist_ok=True)
            if not (card / "driver").is_symlink():
                (card / "driver").symlink_to(tmp_path / "drivers" / driver)
            (folder := tmp_path / "net" / name).mkdir(parents=True)
            (folder / "device").symlink_to(card)
            (folder / "type").write_text("1\n" if driver == "igb" else "32\n")
            (folder / "dev_port").write_text(f"{port}\n")
        return ipoib.ports()

    monkeypatch.setattr(ipoib, "DEVICES", tmp_path / "net")
    return add


def test_cards_are_told_apart_by_kind_whatever_the_kernel_called_them(cards):
    found = cards(
        ib0=("0000:07:00.0", "mlx5_core", 0), ib1=("0000:81:00.0", "hfi1", 0), eno1=("0000:01:00.0", "igb", 0)
    )
    assert ipoib.assign([OPA, IB], found, {}) == {"ib0": "ib1", "ib1": "ib0"}


def test_like_cards_go_by_pci_and_port_or_by_the_address_that_they_have(cards):
    found = cards(ibp7=("0000:07:00.0", "mlx5_core", 0), ibp7d1=("0000:07:00.0", "mlx5_core", 1))
    assert ipoib.assign([IB | {"pci": "0000:07:00.0", "port": 2}], found, {}) == {"ib1": "ibp7d1"}
    assert ipoib.assign([IB], found, {"ibp7d1": [IPv4Interface(IB["address"])]}) == {"ib1": "ibp7d1"}
    with pytest.raises(ipoib.Problem, match="say which with `pci` and `port`"):
        ipoib.assign([IB], found, {})
    with pytest.raises(ipoib.Problem, match="check the card and its driver"):
        ipoib.assign([OPA], found, {})


def test_two_names_change_places_unless_one_is_in_use(monkeypatch):
    links = {"ib0": "first card", "ib1": "second card"}

    def ip(*words):
        if words[4] == "name":
            assert words[5] not in links
            links[words[5]] = links.pop(words[3])

    monkeypatch.setattr(ipoib, "ip", ip)
    monkeypatch.setattr(ipoib, "addresses", lambda: {"ib0": [IPv4Interface("10.9.0.1/16")], "ib1": []})
    with pytest.raises(ipoib.Problem, match="ib0 is in use"):
        ipoib.rename({"ib0": "ib1", "ib1": "ib0"})
    monkeypatch.setattr(ipoib, "addresses", lambda: {"ib0": [], "ib1": []})
    ipoib.rename({"ib0": "ib1", "ib1": "ib0"})
    assert links == {"ib0": "second card", "ib1": "first card"}

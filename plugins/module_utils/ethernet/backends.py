"""A host's Ethernet devices as files of systemd-networkd or NetworkManager, and how each takes them up."""

from __future__ import annotations

import shlex
from typing import Any

from ..host import attempt

Link = dict[str, Any]
HEADING = "# Managed by Motley. Changes made here are lost.\n"
Section = tuple[str, list[tuple[str, object]]]


def _text(*sections: Section) -> str:
    parts = (
        f"[{title}]\n" + "".join(f"{key}={value}\n" for key, value in keys if value not in (None, ""))
        for title, keys in sections
    )
    return HEADING + "\n".join(part for part in parts if part.count("\n") > 1)


class Networkd:
    mode = 0o644
    rereading = "systemctl daemon-reload"
    patterns = ("etc/systemd/network/05-motley-*", "etc/systemd/system/*.service.d/motley-ethernet.conf")

    def files(self, links: list[Link]) -> dict[str, str]:
        """Their names come before those of netplan's, and the first file that matches a device decides."""
        found = {}
        for link in links:
            stem, kind = f"/etc/systemd/network/05-motley-{link['name']}", link["kind"]
            if kind != "ethernet":
                found[f"{stem}.netdev"] = _text(
                    ("NetDev", [("Name", link["name"]), ("Kind", kind), ("MACAddress", link.get("mac"))]),
                    ("Bond", [("Mode", link["mode"]), ("MIIMonitorSec", "100ms")] if kind == "bond" else []),
                    ("VLAN", [("Id", link.get("id"))]),
                )
            found[f"{stem}.network"] = self._network(
                link, [e["name"] for e in links if e.get("parent") == link["name"]]
            )
        return found | self._without_ifupdown([link["name"] for link in links])

    def _network(self, link: Link, vlans: list[str]) -> str:
        is_bare = "address" not in link
        own = [
            ("Bond", link.get("bond")),
            ("Address", link.get("address")),
            *(("VLAN", each) for each in vlans),
        ]
        own += [("DNS", each) for each in link.get("dns", ())] + [
            ("Domains", " ".join(link.get("search", ())))
        ]
        own += [("LinkLocalAddressing", "no"), ("IPv6AcceptRA", "no")] * is_bare
        return _text(
            ("Match", [("Name", link["name"])]),
            ("Link", [("MTUBytes", link.get("mtu")), ("RequiredForOnline", "no" * is_bare)]),
            ("Network", [*own]),
            *(("Route", [("Destination", to), ("Gateway", via)]) for to, via in link.get("routes", ())),
        )

    def _without_ifupdown(self, names: list[str]) -> dict[str, str]:
        """The host's own /etc/network/interfaces stays as it is, and no longer acts on these devices."""
        if not names or attempt("sh", "-c", "command -v ifquery").returncode:
            return {}
        place = "/etc/systemd/system/{}.service.d/motley-ethernet.conf".format
        never = _text(("Unit", [("ConditionPathExists", "!/")]))
        excluded = _text(("Service", [("Environment", f'"EXCLUDE_INTERFACES={" ".join(names)}"')]))
        return {place("networking"): excluded} | {place(f"ifup@{name}"): never for name in names}

    def release(self, names: list[str]) -> tuple[list[str], list[str]]:
        """The commands that take these devices from what has them now, and those that give them back."""
        up = (line.partition("=")[0] for line in attempt("ifquery", "--state").stdout.split())
        taken = [shlex.quote(name) for name in up if name in names]
        is_enabled = not attempt("systemctl", "is-enabled", "--quiet", "systemd-networkd").returncode
        back = ["systemctl disable --now systemd-networkd.socket systemd-networkd"] * (not is_enabled)
        return [f"ifdown --force {name}" for name in taken], back + [f"ifup --force {name}" for name in taken]

    def take_up(self, links: list[Link], changed: set[str]) -> list[str]:
        enabling = ["systemctl enable systemd-networkd"] * bool(links)
        verb = "restart" if links else "try-restart"
        return [*enabling, f"systemctl {verb} systemd-networkd"]


class NetworkManager:
    mode = 0o600
    rereading = "nmcli connection reload"
    patterns = ("etc/NetworkManager/system-connections/motley-*.nmconnection",)

    def files(self, links: list[Link]) -> dict[str, str]:
        place = "/etc/NetworkManager/system-connections/motley-{}.nmconnection".format
        return {place(link["name"]): self._connection(link) for link in links}

    def _connection(self, link: Link) -> str:
        own: list[tuple[str, object]] = [("id", f"motley-{link['name']}"), ("type", link["kind"])]
        # The highest priority, so that the device's earlier connection stays unused.
        own += [("interface-name", link["name"]), ("autoconnect-priority", 999)]
        own += [("master", link["bond"]), ("slave-type", "bond")] if "bond" in link else []
        ipv4: list[tuple[str, object]] = [("method", "manual" if "address" in link else "disabled")]
        ipv4 += [("address1", link.get("address")), ("dns", ";".join(link.get("dns", ())))]
        ipv4 += [("dns-search", ";".join(link.get("search", ())))]
        ipv4 += [(f"route{n}", ",".join(route)) for n, route in enumerate(link.get("routes", ()), 1)]
        ipv6: list[tuple[str, object]] = [("method", "auto" if "address" in link else "disabled")]
        return _text(
            ("connection", own),
            ("ethernet", [("mtu", link.get("mtu")), ("cloned-mac-address", link.get("mac"))]),
            ("bond", [("mode", link["mode"]), ("miimon", 100)] if link["kind"] == "bond" else []),
            ("vlan", [("parent", link.get("parent")), ("id", link.get("id"))]),
            *([] if "bond" in link else [("ipv4", ipv4), ("ipv6", ipv6)]),
        )

    def release(self, names: list[str]) -> tuple[list[str], list[str]]:
        active = attempt("nmcli", "--get-values=UUID,DEVICE", "connection", "show", "--active").stdout.split()
        taken = [uuid for uuid, _, device in (line.partition(":") for line in active) if device in names]
        return [], [f"nmcli --wait 20 connection up uuid {shlex.quote(uuid)}" for uuid in taken]

    def take_up(self, links: list[Link], changed: set[str]) -> list[str]:
        # A bond before its cards.
        ordered = sorted(links, key=lambda link: ("bond", "ethernet", "vlan").index(link["kind"]))
        names = (shlex.quote(f"motley-{link['name']}") for link in ordered if link["name"] in changed)
        return [f"nmcli --wait 20 connection up id {name}" for name in names]


def backend() -> Networkd | NetworkManager:
    return (
        Networkd()
        if attempt("systemctl", "is-active", "--quiet", "NetworkManager").returncode
        else NetworkManager()
    )

"""The tunables that a host takes from the options of the module ko2iblnd, once for all of its o2ib LNets.

Lustre 2.17 ignores these in lnet.conf. Every release reads a 0 there as "ask the module".
"""

from collections.abc import Mapping
from dataclasses import dataclass

from motley.model.keys.lnet import Tunables

# Each one's name as an option.
OPTIONS = {
    "peercredits_hiw": "peer_credits_hiw",
    "concurrent_sends": "concurrent_sends",
    "ntx": "ntx",
    "fmr_pool_size": "fmr_pool_size",
    "fmr_flush_trigger": "fmr_flush_trigger",
    "fmr_cache": "fmr_cache",
}
Values = dict[str, int]


@dataclass(frozen=True)
class Settled:
    options: Values
    # By LNet: the values that it then runs with.
    tunables: dict[str, Values]
    # The LNets and keys whose stated values the host cannot have.
    unmet: list[tuple[str, str]]


def settle(wanted: Mapping[str, Values], stated: Mapping[str, Tunables], release: tuple[int, int]) -> Settled:
    nets = {net: values for net, values in wanted.items() if net.startswith("o2ib")}
    if not nets:
        return Settled({}, dict(wanted), [])
    if release != (2, 17):
        return Settled({"fmr_cache": min(each["fmr_cache"] for each in nets.values())}, dict(wanted), [])
    fixed = {key: [net for net in nets if getattr(stated[net], key) is not None] for key in OPTIONS}
    chosen = {key: _choose(key, nets, fixed[key]) for key in OPTIONS}
    # The driver refuses to start with a smaller pool.
    if not fixed["ntx"]:
        chosen["ntx"] = min(chosen["ntx"], 4 * chosen["fmr_pool_size"])
    chosen["fmr_pool_size"] = max(chosen["fmr_pool_size"], chosen["ntx"] // 4)
    tunables = {
        net: values | {key: _taken(key, chosen[key], values) for key in OPTIONS}
        for net, values in nets.items()
    }
    return Settled(
        {OPTIONS[key]: value for key, value in chosen.items()},
        dict(wanted) | tunables,
        [(net, key) for key in OPTIONS for net in fixed[key] if tunables[net][key] != nets[net][key]],
    )


def _choose(key: str, nets: Mapping[str, Values], fixed: list[str]) -> int:
    """Picks the option's value. Stated values come first; then no LNet should get less than it wants."""

    def merit(option: int) -> tuple[int, ...]:
        excess = {net: _taken(key, option, values) - values[key] for net, values in nets.items()}
        return (
            sum(excess[net] == 0 for net in fixed),
            sum(each >= 0 for each in excess.values()),
            sum(each == 0 for each in excess.values()),
        )

    offered = [values[key] for values in nets.values()]
    return max([*offered, *[0] * (key == "concurrent_sends")], key=merit)


def _taken(key: str, option: int, values: Values) -> int:
    """The driver bounds two of them by each LNet's own credits."""
    peers = values["peer_credits"]
    if key == "peercredits_hiw":
        return min(max(option, peers // 2), peers - 1)
    if key == "concurrent_sends":
        return min(max(option or peers, peers // 2), peers * 2)
    return option

"""LNet's tunables and settings. LNet silently replaces a value that it cannot take."""

from collections.abc import Mapping

from motley.model.errors import Errors, KeyPath
from motley.model.keys.lnet import Tunables
from motley.model.keys.lustre import Lustre
from motley.model.site import Profile, Site
from motley.model.tunables import NEW_IN_2_16, O2IB_ONLY, host_tunables, tunables

AT = ("lustre", "tunables")


def check(site: Site, lustre: Lustre, carriers: Mapping[str, str], errors: Errors) -> None:
    """`carriers` has the network of each LNet."""
    is_whole = not errors.is_damaged("groups") and not errors.is_damaged("networks")
    profiles = [each for each in site.profiles if site.runs_lnet(each)]
    for net, stated in lustre.tunables.items():
        path = (*AT, net)
        if net in carriers and not errors.is_damaged(*path):
            _check_bounds(net, site.description.networks[carriers[net]].kind, stated, path, errors)
            on_it = [each for each in profiles if net in each.group.lnets and net.startswith("o2ib")]
            for key in sorted(stated.model_fields_set):
                _check_release((*path, key), on_it, errors)
        elif net not in carriers and is_whole:
            errors.add(path, f"no interface is on {net}", "correct the name, or remove it")
    for key in lustre.settings:
        _check_release(("lustre", "settings", key), profiles, errors)
    if is_whole and not errors.has_errors:
        _check_module(site, profiles, errors)


def _check_bounds(net: str, kind: str, stated: Tunables, path: KeyPath, errors: Errors) -> None:
    values = tunables(net, kind, stated)
    peers = values["peer_credits"]
    bounds = {"credits": (peers, 65_533)}
    if net.startswith("o2ib"):
        bounds |= {
            "peercredits_hiw": (peers // 2, peers - 1),
            "concurrent_sends": (peers // 2, peers * 2),
            "fmr_pool_size": (values["ntx"] // 4, 65_533),
        }
    else:
        for key in stated.model_fields_set & O2IB_ONLY:
            errors.add((*path, key), "is for o2ib only", "remove it")
    for key, (least, most) in bounds.items():
        if not least <= values[key] <= most:
            errors.add((*path, key), f"{values[key]} does not suit the others", f"give {least} to {most}")


def _check_release(path: KeyPath, profiles: list[Profile], errors: Errors) -> None:
    known = [each for each in profiles if each.settings.lustre.version]
    old = [each for each in known if each.settings.lustre.release < (2, 16)]
    if path[-1] in NEW_IN_2_16 and old:
        # On unmanaged hosts it is only a warning.
        worst = max(old, key=lambda each: each.group.managed)
        problem = f'needs Lustre 2.16, and "{worst.group_name}" has {worst.settings.lustre.version}'
        hint = "remove it, or upgrade"
        if path[-1] == "peercredits_hiw":
            hint += "; until then, `files` can set ko2iblnd's option peer_credits_hiw"
        errors.add(path, problem, hint, "error" if worst.group.managed else "warning")
    elif (
        path[-1] == "map_on_demand"
        and known
        and min(each.settings.lustre.release for each in known) >= (2, 17)
    ):
        errors.warn(path, "has no effect from Lustre 2.17", "remove it")


def _check_module(site: Site, profiles: list[Profile], errors: Errors) -> None:
    unmet = {pair: profile for profile in profiles for pair in host_tunables(site, profile).unmet}
    for (net, key), profile in unmet.items():
        others = " and ".join(each for each in profile.group.lnets if each != net and each.startswith("o2ib"))
        problem = "Lustre 2.17 has one value for all LNets of a host, "
        problem += f'and on "{profile.group_name}" the tunables of {others} need another'
        errors.add((*AT, net, key), problem, "state values that agree, or remove this one")

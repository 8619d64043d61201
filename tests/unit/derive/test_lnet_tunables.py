"""The tunables that a host runs on, once the stand-in lnetctl has read its rendered files."""

import random
import shutil

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.lustre.lnet_difference import difference
from ansible_collections.motley.hpc.plugins.module_utils.lustre.lnetctl import read_lnet
from lnet_standin import STANDIN, VERSIONS, StandIn
from motley.applying.render import render
from motley.derive.lnet import lnet_config
from sites import diagnostics, load, routed_with

SIZES = ("concurrent_sends", "ntx", "fmr_pool_size", "fmr_flush_trigger")
OMNIPATH = {"peercredits_hiw": 16, "conns_per_peer": 4} | dict(zip(SIZES, (64, 2048, 2048, 512), strict=True))


def site_text(version, tunables="{}", more="{}"):
    changes = f"{{kernel: 6.1, lustre: {{version: {version}, tunables: {tunables}}}, groups: {more}}}"
    return routed_with(changes)


def started(folder, text, name, has_hfi=True):
    """Its numbers by LNet. None may call for a restart."""
    site = load(folder / "site", text)
    host = site.hosts[name]
    render(site, [host], folder / "out", print)
    shutil.copytree(folder / "out" / name / "etc", folder / "etc")
    (folder / "etc/modprobe.d").mkdir(exist_ok=True)
    shutil.copy(STANDIN / "ko2iblnd.conf", folder / "etc/modprobe.d")
    if has_hfi:
        (folder / "etc/standin-hfi").touch()
    wanted = lnet_config(site, host)
    interfaces = [each for net in wanted["nets"] for each in net["interfaces"]]
    devices = {each["device"]: each["nid"].partition("@")[0] for each in interfaces}
    standin = StandIn(folder, host.profile.settings.lustre.version, {"": devices})
    assert standin.run("", "import", folder / "etc/lnet.conf").returncode == 0
    live = read_lnet(lambda *words: standin.run("", *words).stdout)
    assert difference(live, wanted).needs_restart == []
    return {each.nid.partition("@")[2]: each.numbers for each in live.interfaces}


@pytest.mark.parametrize("version", VERSIONS)
def test_omnipath_host_runs_on_its_values_though_the_probe_misses_its_card(tmp_path, version):
    assert started(tmp_path, site_text(version), "mds1", has_hfi=False)["o2ib"].items() >= OMNIPATH.items()


@pytest.mark.parametrize(("version", "infiniband"), [("2.16.1", (8, 512)), ("2.17.0", (16, 2048))])
def test_router_keeps_each_fabrics_credits_and_gives_neither_smaller_pools(tmp_path, version, infiniband):
    nets = started(tmp_path, site_text(version), "rtr1")
    assert nets["o2ib"].items() >= OMNIPATH.items()
    keys = ("peer_credits", "peercredits_hiw", "conns_per_peer", "concurrent_sends", "ntx")
    assert [nets["o2ib1"][key] for key in keys] == [8, 4, 1, *infiniband]


@pytest.mark.parametrize("version", VERSIONS)
def test_stated_values_win_over_the_probes_profile(tmp_path, version):
    stated = {"peer_credits": 128, "concurrent_sends": 256, "ntx": 4096, "fmr_cache": 0}
    stated |= {} if version == "2.15.8" else {"peercredits_hiw": 127}
    nets = started(tmp_path, site_text(version, {"o2ib": stated}), "rtr1")
    assert nets["o2ib"].items() >= stated.items()


def test_derived_pool_gives_way_to_one_that_is_stated_for_the_other_side(tmp_path):
    nets = started(tmp_path, site_text("2.17.0", {"o2ib1": {"fmr_pool_size": 256}}), "rtr1")
    assert [(each["fmr_pool_size"], each["ntx"]) for each in nets.values()] == [(256, 1024)] * 2


def test_router_runs_on_every_value_that_check_passes(tmp_path):
    choices = {
        "peer_credits": (8, 16, 32),
        "peercredits_hiw": (7, 15, 16),
        "concurrent_sends": (8, 16, 32),
        "ntx": (512, 2048),
        "fmr_pool_size": (256, 512),
        "fmr_cache": (0, 1),
    }
    draw, passed = random.Random(16), 0
    while passed < 6:
        stated = {
            net: {key: draw.choice(choices[key]) for key in draw.sample(sorted(choices), 3)}
            for net in ("o2ib", "o2ib1")
        }
        if not diagnostics(tmp_path / "tried", text := site_text("2.17.0", stated)):
            passed += 1
            (folder := tmp_path / str(passed)).mkdir()
            nets = started(folder, text, "rtr1")
            assert all(nets[net].items() >= values.items() for net, values in stated.items()), stated


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"ntx": 1024}, {"ntx": 512}),
        ({"concurrent_sends": 64}, {"concurrent_sends": 8}),
        ({"ntx": 8192}, {"fmr_pool_size": 512}),
    ],
)
def test_values_that_one_module_cannot_hold_are_refused_only_on_2_17(tmp_path, one, other):
    (diagnostic,) = diagnostics(tmp_path, site_text("2.17.0", {"o2ib": one, "o2ib1": other}))
    assert "for all LNets of a host" in diagnostic.problem
    assert '"routers"' in diagnostic.problem
    assert not diagnostics(tmp_path, site_text("2.16.1", {"o2ib": one, "o2ib1": other}))


@pytest.mark.parametrize(
    "stated",
    [
        "tunables: {o2ib1: {peer_credits: 128, peercredits_hiw: 127, credits: 2048, concurrent_sends: 128}}",
        "tunables: {o2ib1: {tos: 106}}",
        "settings: {max_recovery_ping_interval: 60}",
    ],
)
def test_value_that_2_15_would_not_get_is_refused(tmp_path, stated):
    (diagnostic,) = diagnostics(
        tmp_path, routed_with(f"{{kernel: 6.1, lustre: {{version: 2.15.6, {stated}}}}}")
    )
    assert "needs Lustre 2.16" in diagnostic.problem
    assert diagnostic.line


@pytest.mark.parametrize(
    ("version", "tunables", "groups", "told"),
    [
        ("2.16.1", "{o2ib: {tos: 106}}", "{servers: {lustre: {version: 2.15.8}}}", "needs Lustre 2.16"),
        ("2.17.0", "{o2ib: {map_on_demand: 32}}", "{}", "has no effect from Lustre 2.17"),
        ("2.17.0", "{}", "{nodes: {lustre: {configure: --disable-gss}}}", "no host compiles Lustre"),
    ],
)
def test_value_that_only_some_hosts_get_or_none_needs_is_told(tmp_path, version, tunables, groups, told):
    (warning,) = load(tmp_path, site_text(version, tunables, groups)).warnings
    assert told in warning.problem

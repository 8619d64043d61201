"""Subdirectories of Lustre, and shares of its type."""

import configparser

import pytest

from motley.applying.render import render
from motley.derive.lnet import lnet_config, lustre_variables
from sites import ROUTED, TINY, diagnostics, load, routed_with, tiny_with

MGS = "10.2.0.101@o2ib:10.2.0.102@o2ib"


def with_share(source, clients="nodes", base=ROUTED):
    share = f"{{path: /projects, source: '{source}', type: lustre, options: flock, clients: [{clients}]}}"
    return tiny_with(f"shares: {{proj: {share}}}", base)


def units(folder, site, name="node1"):
    render(site, [site.hosts[name]], folder / "out", print)
    return folder / "out" / name / "etc/systemd/system"


def mount_unit(folder, site):
    (unit := configparser.ConfigParser()).read(units(folder, site) / "projects.mount")
    return {**unit["Unit"], **unit["Mount"]}


@pytest.mark.parametrize(
    "text",
    [
        with_share(f"{MGS}:/work/projects/2027"),
        routed_with("""
        lustre:
          filesystems:
            work/projects/2027: {servers: servers, mgs: "mds[1-2]", mount: /projects, clients: nodes}
        """),
    ],
    ids=["share", "file system"],
)
def test_subdirectory_is_mounted_once_lnet_reaches_its_mgs(tmp_path, text):
    unit = mount_unit(tmp_path, site := load(tmp_path / "site", text))
    assert (unit["what"], unit["type"]) == (f"{MGS}:/work/projects/2027", "lustre")
    assert (unit["requires"], unit["after"]) == ("lnet.service", "lnet.service motley-lnet-reach.service")
    assert unit["options"] == "_netdev,flock,nosuid,nodev"
    assert sorted(lustre_variables(site, site.hosts["node1"].profile)["mounts"]) == ["/projects", "/work"]
    assert (units(tmp_path, site) / "motley-lnet-reach.service").read_text().count("10.2.0.101@o2ib") == 1
    assert site.warnings == ()


def test_group_that_mounts_only_a_share_gets_the_client_and_routes_both_ways(tmp_path):
    base = routed_with("lustre: {filesystems: {work: {clients: []}}}")
    site = load(tmp_path / "site", with_share("10.2.0.101@o2ib0:/work/projects/", base=base))
    nets = [
        {each["net"] for each in lnet_config(site, site.hosts[name])["routes"]} for name in ("node1", "mds1")
    ]
    assert (nets, site.warnings) == ([{"o2ib"}, {"o2ib1"}], ())
    assert "reach 180 10.2.0.101@o2ib\n" in (units(tmp_path, site) / "motley-lnet-reach.service").read_text()


def test_mgs_that_has_only_a_name_is_not_pinged(tmp_path):
    base = routed_with("lustre: {filesystems: {work: {clients: []}}}")
    site = load(tmp_path / "site", with_share("mgs.example.org@o2ib1:/other", base=base))
    assert (units(tmp_path, site) / "motley-lnet-reach.service").read_text().endswith("ExecStart=true\n")


def test_share_follows_an_lnet_of_the_sites_own_and_does_not_start_it(tmp_path):
    unit = mount_unit(tmp_path, load(tmp_path / "site", with_share("mgs:/work", base=TINY)))
    assert (unit["after"], unit["options"]) == ("lnet.service", "_netdev,flock,nosuid,nodev")
    assert not unit.keys() & {"requires", "wants"}


def test_client_on_no_lnet_is_told(tmp_path):
    (warning,) = load(tmp_path, with_share(f"{MGS}:/work", "nodes, head")).warnings
    assert "head1 is on no LNet" in warning.problem


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (with_share("10.9.0.1@o2ib10:/other"), "node[1-3] has no way to o2ib10"),
        (with_share("10.2.0.101:/work"), "has no way to tcp"),
        (with_share("/work/projects"), "names no MGS"),
        (with_share(f"{MGS}:/ninechars"), "names no MGS"),
        (with_share(f"{MGS}:/work/../other"), "names no MGS"),
        *(
            (
                routed_with(
                    f"lustre: {{filesystems: {{{name}: {{servers: servers, mgs: mds1, mount: /x}}}}}}"
                ),
                name,
            )
            for name in ("work/..", "work//a", "/work/a", "work/a b", "ninechars/a")
        ),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_mount_that_cannot_work_is_refused(tmp_path, text, told):
    (diagnostic,) = diagnostics(tmp_path, text)
    assert told in diagnostic.problem
    assert diagnostic.line

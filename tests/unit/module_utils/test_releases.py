"""Releases of Slurm and of Linux."""

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.kernel.grub import entry_of
from ansible_collections.motley.hpc.plugins.module_utils.slurm.releases import stops_between
from motley.engine.evaluate import Evaluator
from sites import diagnostics, load, routed_with, tiny_with

SOURCE = "repositories: {extra: {slurm: {url: 'file:/srv/slurm'}}}"


@pytest.mark.parametrize(
    ("old", "new", "stops"),
    [
        ("22.05", "23.11", []),
        ("22.05", "24.05", ["23.02"]),
        ("22.05", "24.11", ["23.02"]),
        ("23.02", "24.11", []),
        ("24.11", "26.05", []),
        ("24.05", "26.05", ["24.11"]),
        ("22.05", "26.05", ["23.02", "24.11"]),
        ("24.11", "24.11", []),
    ],
)
def test_way_round_a_jump(old, new, stops):
    assert stops_between(old, new) == stops


def test_newer_slurm_needs_a_source_and_is_pinned(tmp_path):
    (diagnostic,) = diagnostics(tmp_path, tiny_with("scheduler: {version: 25.11}"))
    assert "repositories.extra" in diagnostic.hint
    assert diagnostics(tmp_path, tiny_with(f"scheduler: {{version: 23.11}}\n{SOURCE}"))
    state = Evaluator(load(tmp_path, tiny_with(f"scheduler: {{version: 25.11}}\n{SOURCE}"))).states("node1")[
        0
    ]
    assert any(b"Pin: version 25.11.*" in state.content(file) for file in state.files)


@pytest.mark.parametrize("typed", ["6.12.57+deb13-amd64", "linux-image-6.12.57+deb13-amd64"])
def test_pinned_kernel_is_the_one_that_lustre_must_suit(tmp_path, typed):
    changes = f"kernel: 6.1\nlustre: {{version: 2.15.8}}\ngroups: {{nodes: {{pinned_kernel: {typed}}}}}"
    (warning,) = (each for each in load(tmp_path, routed_with(changes)).warnings if "Linux" in each.problem)
    assert warning.problem.endswith("for Linux 6.12.57+deb13-amd64")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("6.12", "not a kernel's release"), ("6.1.0-9-amd64 -x", "not a"), ("6.1.0-9-arm64", "is for aarch64")],
)
def test_bad_pin_is_refused(tmp_path, typed, expected):
    (diagnostic,) = diagnostics(tmp_path, tiny_with(f"groups: {{nodes: {{pinned_kernel: {typed}}}}}"))
    assert expected in diagnostic.problem


def test_grub_entry_is_found_with_or_without_a_submenu():
    entries = "'gnulinux-6.1.0-10-amd64-advanced-a-1' 'gnulinux-6.1.0-1-amd64-advanced-a-1'"
    assert entry_of(entries, "6.1.0-1-amd64") == "gnulinux-6.1.0-1-amd64-advanced-a-1"
    assert entry_of(f"'gnulinux-advanced-a-1' {entries}", "6.1.0-1-amd64").startswith(
        "gnulinux-advanced-a-1>"
    )
    assert entry_of(entries, "6.1.0-1") == ""

"""Builds and checks every entry that needs no archive. `-k x86_64` leaves out the emulated builds."""

import pytest

from in_lab import on
from motley.model.catalogue import NEED_ARCHIVE, catalogue
from motley.model.load import load_site
from motley.software.builder.bootstrap import STATUS
from motley.software.builder.versions import require_version
from motley.software.recipes import jobs_of

NAMES = sorted(catalogue().keys() - NEED_ARCHIVE)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_entry_builds_and_gives_its_known_answer(draft, name, arch):
    draft.data["software"]["applications"], draft.data["portal"]["apps"] = [name], []
    builds = draft.report("software.build", flags=["--only", name, "--arch", arch])["builds"]
    assert len(builds) == (arch in (catalogue()[name].architectures or [arch]))


@pytest.mark.parametrize(
    "name", [name for name in NAMES if not catalogue()[name].pip + catalogue()[name].conda]
)
def test_version_is_that_of_the_package(draft, name):
    """Without a build, so that it can be run for all."""
    draft.data["software"] = {"path": "/apps", "applications": [name]}
    del draft.data["portal"]["apps"]
    job = jobs_of(load_site(draft.save() / "cluster.yml"))[0]
    packages = " ".join(catalogue()[name].packages)
    shown = on("login1", f"apt-cache show --no-all-versions {packages}")
    versions = dict(STATUS.findall(shown))
    assert versions.keys() & {*job.request["version_of"]}
    require_version(job.request | {"module": job.module}, versions)

"""`roll` and `replace`. A reboot here is the container's."""

import shutil

import pytest

from in_lab import as_alice, attempt, node_field, on, read_until, restore, running_job, wait_until_idle
from motley.lab import access, cluster, containers
from motley.lab.places import RUNNING_SITE, STATE, container
from motley.lab.process import execute
from motley.model.load import load_site


def rebooted():
    return [host for host in ("cpu1", "cpu2") if attempt(host, "test -e /run/same-boot").returncode]


@pytest.mark.long
def test_roll_stops_at_a_failed_node_goes_on_later_and_resumes_only_its_own_drains(draft):
    for host in ("cpu1", "cpu2"):
        on(host, "touch /run/same-boot")
    draft.data["groups"]["cpu"]["health"] = {"min_free": "900T"}
    first = draft.report("roll", "cpu", 1, ["--reboot", "--batch", "2"])
    assert ("MiB free" in first["message"], first["left"]) == (True, ["cpu1", "cpu2"]), first
    assert (rebooted(), node_field("cpu1", "%T"), node_field("cpu2", "%T")) == (["cpu1"], "drained", "idle")
    faults = draft.report("status")["faults"]
    assert [each["hosts"] for each in faults if "run `roll` again" in each["reason"]] == ["cpu[1-2]"]

    del draft.data["groups"]["cpu"]["health"]
    with running_job("--nodelist=cpu2") as job:
        on("head1", "scontrol update nodename=cpu2 state=drain reason='new fans'")
        with draft.started("roll", "--hosts", "cpu") as second:
            read_until(second, f"Waiting for job {job} on cpu2")
        assert (rebooted(), node_field("cpu1", "%T")) == (["cpu1"], "idle")
    try:
        assert draft.report("roll", "cpu", flags=["--reboot"])["done"] == ["cpu2"]
        assert (rebooted(), node_field("cpu2", "%T %E")) == (["cpu1", "cpu2"], "drained new fans")
    finally:
        on("head1", "scontrol update nodename=cpu2 state=resume")
    assert draft.report("roll", "cpu")["done"] == []
    wait_until_idle("cpu2")


@pytest.mark.long
def test_swapped_machine_is_brought_in_once_its_key_is_confirmed(draft):
    shutil.copy(STATE / "known_hosts", draft.folder / "known_hosts")
    draft.data["ssh"]["known_hosts"] = "known_hosts"
    containers.remove([container("cpu2")])
    on("head1", "scontrol update nodename=cpu2 state=down reason=mainboard")
    access.public(access.key("cpu2")).unlink()
    cluster.start_hosts(load_site(RUNNING_SITE.resolve() / "cluster.yml"), print)
    fingerprint = execute("ssh-keygen", "-lf", access.public(access.key("cpu2"))).split()[1]

    def replace(given, status):
        # The container has the whole machine's hardware, which is not the site's.
        return draft.report("replace", None, status, ["--host", "cpu2", "--accept", "--fingerprint", given])

    assert fingerprint in replace("SHA256:other", 1)["error"]
    assert attempt("cpu2", "test -e /etc/munge").returncode
    assert replace(fingerprint, 0)["new_key"] == fingerprint
    assert as_alice("srun --nodelist=cpu2 hostname") == "cpu2"
    assert len((draft.folder / "known_hosts").read_text().split(f"{draft.address('cpu2')} ")) == 2
    restore("cpu2")

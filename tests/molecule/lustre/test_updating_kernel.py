"""A pinned kernel, with the real GRUB. Its packages, and booting it, are stand-ins."""

import json
from contextlib import ExitStack

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.packages.apt import write_index
from in_lab import attempt, node_field, on, read_until, restore, running_job, told
from motley.lab.fabrics import FOLDER, INSIDE
from motley.lab.process import execute
from packages import publish

OLD, NEW = execute("uname", "-r").strip(), execute("setarch", "--uname-2.6", "uname", "-r").strip()
PACKAGES = FOLDER / "packages"


def boots(host):
    return on(host, "grub-editenv - list").partition(">gnulinux-")[2].partition("-advanced")[0]


@pytest.mark.long
def test_modules_are_built_before_any_drain_and_the_old_kernel_is_kept(draft):
    on("cpu2", f"sh {INSIDE}/equip-boot")
    execute("sh", FOLDER / "lustre/make-packages", "2.17.0", NEW, "yes", PACKAGES)
    (PACKAGES / f"lustre-client-modules-{NEW}_2.17.0-1_all.deb").unlink()
    write_index(PACKAGES)
    publish(PACKAGES, f"linux-image-{NEW}", "1", {f"boot/vmlinuz-{NEW}": ""})
    on("cpu2", "rm -f /var/lib/motley/package-lists")
    draft.data["overrides"]["cpu2"] = {"pinned_kernel": NEW}
    assert f"install linux-image-{NEW}" in told(draft.report("plan", "cpu2"), "actions")["cpu2"]

    with ExitStack() as stack:
        with running_job("--nodelist=cpu2") as job:
            on("cpu2", f"touch /lib/modules/{OLD}/updates/nvidia-current.ko")
            assert f"Linux {NEW} has no module nvidia" in draft.report("roll", "cpu2", 1)["message"]
            assert (boots("cpu2"), node_field("cpu2", "%E")) == (OLD, "none")
            on("cpu2", f"grep 'vermagic: {NEW}' /lib/modules/{NEW}/updates/lustre.ko && mountpoint /lustre")

            on("cpu2", f"touch /lib/modules/{NEW}/updates/nvidia-current.ko")
            roll = stack.enter_context(draft.started("roll", "--hosts", "cpu2"))
            read_until(roll, f"Waiting for job {job} on cpu2")
            assert boots("cpu2") == OLD
        report = json.loads(roll.communicate()[0])
    assert (report["done"], boots("cpu2"), node_field("cpu2", "%T")) == (["cpu2"], NEW, "idle"), report
    assert not draft.report("plan", "cpu2")["differs"]
    on("cpu2", f"ls /boot/vmlinuz-{OLD} /lib/modules/{OLD}/updates/lustre.ko")

    on("cpu2", f"grub-set-default 'gnulinux-{OLD}-advanced-1234-5678'")
    assert draft.apply("cpu2")["cpu2"]["changes"] == [f"have GRUB boot Linux {NEW}"]
    assert "let GRUB choose the kernel" in restore("cpu2")["cpu2"]["changes"]
    assert attempt("cpu2", "ls /etc/default/grub.d/*motley*").returncode

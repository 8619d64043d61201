"""docs/first-cluster.md, step by step: from three plain hosts to a job on ARM, submitted in the portal."""

import re
import shutil
from pathlib import Path

import yaml
from playwright.sync_api import expect

from browser import page_at
from in_lab import motley, on
from motley.lab.places import RUNNING_SITE
from motley.model.load import load_site
from plain_hosts import plain_hosts
from portal import Visitor
from sites import merged

PAGE = (Path(__file__).parents[2] / "docs/first-cluster.md").read_text()
# The lab's names, and an application that is quick to build.
IN_THE_LAB = {"node[1-2]": "cpu[1-2]", "kp1": "arm1", "lammps": "bwa"}


def from_page(pattern):
    text = re.search(pattern, PAGE, re.S)[1]
    for written, here in IN_THE_LAB.items():
        text = text.replace(written, here)
    return yaml.safe_load(text)


def bound(name):
    return {
        "shares": {
            name: {"path": f"/{name}", "source": f"/srv/shared/{name}", "type": "none", "options": "bind"}
        }
    }


def test_cluster_grows_as_the_page_says(tmp_path):
    folder, data = tmp_path / "mysite", from_page("```yaml\n(.*?)```")
    secrets = {"secrets": {"password_file": str(tmp_path / "vault-password")}}

    def typed(*commands, adding=None):
        data.update(merged(data, adding or {}))
        if adding:
            (folder / "cluster.yml").write_text(yaml.safe_dump(data))
        for command in commands:
            done = motley(command, "--site", folder, seconds=1800)
            print(f"$ motley {command}\n{done.stdout}")
            assert done.returncode == 0, done.stderr

    with plain_hosts("lab", ["head1", "cpu1", "cpu2", "arm1"]) as for_containers:
        typed("init")
        shutil.copytree(RUNNING_SITE / "group_vars", folder / "group_vars", dirs_exist_ok=True)
        typed("discover", "plan", "apply", "verify", adding=for_containers | secrets)
        typed("apply", adding=from_page("`(users: .*?)`") | bound("home"))
        # Under emulation no program is setuid, so sudo cannot work.
        on("arm1", "rm /etc/ssh/sshd_config.d/0.conf && systemctl reload ssh")
        (folder / "group_vars/arm.yml").write_text("ansible_user: root")
        typed("discover", "apply", adding={"groups": from_page("`(arm: .*?)`")})
        # head1 builds for ARM sooner than the emulated node does.
        software = merged(from_page("`(software: .*?)`"), {"software": {"builders": "head1"}})
        typed("apply", "software.build", adding=software | bound("apps"))
        typed("apply", "verify", adding={"groups": {"head": {"roles": ["controller", "login", "portal"]}}})

        on("head1", "chpasswd <<<user1:known-to-the-test")
        lab = load_site(RUNNING_SITE / "cluster.yml")
        with page_at(lab.address(lab.hosts["head1"]), "https", ignore_https_errors=True) as page:
            (user := Visitor(page)).sign_in("user1", "known-to-the-test")
            user.submit(module="bwa/0.7.18", source="bwa-exec uname -m", arch="aarch64")
            expect(page.locator("#output")).to_contain_text("aarch64", timeout=120_000)

import json
import os
import subprocess
import sys

import yaml

from sites import tiny_with, write

SITE = tiny_with("""
example: false
ssh: {user: admin}
networks: {lan: {subnet: 192.0.2.0/24}}
groups:
  nodes: {interfaces: {lan: {base: 192.0.2.10}}, packages: [htop]}
  nas: {hosts: nas1, managed: false}
""")


def test_plain_ansible_reads_the_inventory_without_the_collection(motley, tmp_path):
    write(tmp_path, SITE)
    assert motley("eject", "--site", tmp_path, "--out", tmp_path / "out")[0] == 0
    words = [sys.executable, "-m", "ansible", "inventory", "-i", "inventory.yml", "--list"]
    environment = os.environ | {"ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "0", "ANSIBLE_COLLECTIONS_PATH": "none"}
    listed = json.loads(
        subprocess.check_output(words, cwd=tmp_path / "out", env=environment, stdin=subprocess.DEVNULL)
    )
    node = listed["_meta"]["hostvars"]["node2"]
    assert (node["ansible_host"], node["ansible_user"]) == ("192.0.2.12", "admin")
    assert (listed["motley_compute"]["children"], listed["nas"]["hosts"]) == (["nodes"], ["nas1"])


def test_list_has_every_rendered_file_and_a_hosts_own_variables(motley, tmp_path):
    write(tmp_path, SITE)
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/node3.yml").write_text("extras_packages: [tmux]")
    motley("eject", "--site", tmp_path, "--out", tmp_path / "out")
    managed = yaml.safe_load((tmp_path / "out/managed.yml").read_text())
    assert managed["extras"] == {"node3": {"packages": ["tmux"]}, "node[1-2]": {"packages": ["htop"]}}
    output = motley("render", "--site", tmp_path, "--out", tmp_path / "r", "--hosts", "head1", "--json")[1]
    own = [things for role in managed.values() for hosts, things in role.items() if "head1" in hosts]
    rendered = json.loads(output)["hosts"]["head1"]
    for kind, key in (("files", "files"), ("secret files", "secrets_left_out")):
        assert [path for things in own for path in things.get(kind, ())] == rendered[key]


def test_someone_elses_inventory_is_kept(motley, tmp_path):
    write(tmp_path, SITE)
    (tmp_path / "inventory.yml").write_text("mine")
    assert motley("eject", "--site", tmp_path, "--out", tmp_path)[0] == 2
    assert [(tmp_path / "inventory.yml").read_text(), (tmp_path / "managed.yml").exists()] == ["mine", False]

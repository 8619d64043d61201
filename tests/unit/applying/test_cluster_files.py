"""The policy, slurmdbd.conf and the alerts' rules, as `render`, `eject` and `show` give them."""

import json

import pytest
import yaml

from motley.applying.history import parse_history
from motley.engine.secrets import SecretStore
from sites import load, tiny_with

SITE = tiny_with("""
groups: {head: {roles: [controller, login, database], alias: login}}
users: {local: {ann: {uid: 2001}}}
policy: {accounts: {chem: {users: ann, shares: 7}}}
alerts: {managed: false}
""")


@pytest.fixture
def site(tmp_path):
    """Its secrets exist, and the vault's password is elsewhere."""
    store = SecretStore.of(made := load(tmp_path / "site", SITE))
    for name in ("database_password", "ssh_authority", "login_host_key"):
        store.obtain(name)
    store.password_file.unlink()
    return made.folder


@pytest.mark.parametrize(
    ("command", "conf"), [("render", "head1/etc/slurm/slurmdbd.conf.redacted"), ("eject", "slurmdbd.conf")]
)
def test_policy_and_slurmdbd_conf_are_written_without_the_vault(motley, site, tmp_path, command, conf):
    assert motley(command, "--site", site, "--out", out := tmp_path / "out")[0] == 0
    assert "\nStoragePass=REDACTED\n" in (out / conf).read_text()
    assert yaml.safe_load((out / "policy.yml").read_text())["account"]["chem"]["fairshare"] == "7"


def test_own_prometheus_gets_rules_and_targets(motley, site, tmp_path):
    motley("render", "--site", site, "--out", out := tmp_path / "out")
    targets = json.loads((out / "alert-targets.json").read_text())
    assert [each["labels"]["host"] for each in targets] == ["head1", "node1", "node2", "node3"]
    assert "alert: NodeDown" in (out / "alert-rules.yml").read_text()
    assert [*out.glob("*/etc/motley/alerts")] == []


def test_render_replaces_and_deletes_only_the_files_that_it_wrote(motley, site, tmp_path):
    def render(folder):
        return motley("render", "--site", folder, "--hosts", "head1", "--out", out)[0]

    (out := tmp_path / "out").mkdir()
    (own := out / "policy.yml").write_text("mine")
    plain = load(tmp_path / "plain").folder
    assert [render(site), render(plain), render(plain), render(site)] == [2, 0, 0, 2]
    assert own.read_text() == "mine"
    own.unlink()
    assert [render(site), render(site), own.exists()] == [0, 0, True]
    assert [render(plain), [*out.glob("*.yml")]] == [0, []]


def test_show_has_the_policy_and_the_database(motley, site):
    text = " ".join(motley("show", "--site", site)[1].split())
    assert "account chem 1 user; parent=root, fairshare=7" in text
    assert text.endswith("slurmdbd runs on head1, with the database slurm_acct_db on localhost.")


def test_history_of_two_controllers_is_one_and_survives_a_cut_line():
    began = {"id": "a", "at": "2027-01-02", "by": "root@laptop", "command": "apply"}
    ended, killed = began | {"ended": "2027-01-03", "result": "ok"}, began | {"id": "b", "at": "2027-01-01"}
    lines = [*map(json.dumps, (ended | {"later_key": 1}, began, killed)), '{"id": "c", "at', "[]"]
    assert [(each.id, each.result) for each in parse_history("\n".join(lines))] == [
        ("b", "unknown"),
        ("a", "ok"),
    ]

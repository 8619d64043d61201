"""Mistakes in the keys of a computing centre, and sites of several files."""

import pytest

from motley.derive.ethernet import links
from motley.derive.policy import policy_table
from motley.derive.slurm import cluster_settings, partition_lines
from motley.model.errors import InvalidSite
from motley.model.load import load_site
from sites import TINY, diagnostics, load, tiny_with, write

BASE = tiny_with("""
networks: {lan: {subnet: 10.1.0.0/16}}
groups:
  head: {roles: [controller, login, database], interfaces: {lan: {base: 10.1.0.0}}}
  nodes: {interfaces: {lan: {base: 10.1.1.0}}}
users: {ad: {domain: ad.example.org, allow: hpc}}
policy: {accounts: {chem: {users: "@chem"}}}
""")
CHEM = "policy: {accounts: {chem: {%s}}}".__mod__
HEAD = "groups: {head: {interfaces: {lan: {%s}}}}".__mod__


@pytest.mark.parametrize(
    ("changes", "key", "words"),
    [
        ("users: {ad: {options: {ldap_id_maping: 'false'}}}", "ldap_id_maping", '"ldap_id_mapping"'),
        ("users: {ldap: {uri: 'ldaps://l.example.org', base: dc=x}}", "users.ad", "one directory"),
        ("users: {ad: {prefix: abcdefghijklmn}}", "prefix", ""),
        ("partitions: {main: {accounts: chme}}", "accounts", '"chem"'),
        ("partitions: {main: {slurm: {DenyAccounts: chme}}}", "DenyAccounts", '"chem"'),
        ("benchmarks: {account: chme}", "account", '"chem"'),
        ("policy: {reservations: {a: {hosts: node1, accounts: chme}}}", "accounts", '"chem"'),
        ("policy: {from_groups: {'p*': {parent: chme}}}", "parent", '"chem"'),
        ("partitions: {main: {qos: low}}", "qos", "low"),
        ("partitions: {main: {billing: {gpu: 3}}}", "gpu", "has GPUs"),
        (CHEM("budget: {per: month}"), "budget", "limits nothing"),
        (CHEM("budget: {gpu_hours: 5, per: month}"), "gpu_hours", "no node has GPUs"),
        (CHEM("budget: {cpu_hours: 5, per: quater}"), "per", "quarter"),
        (CHEM("slurm: {MaxJbos: 5}"), "MaxJbos", "MaxJobs"),
        ("policy: {qos: {long: {outlasts_partition: true}}}", "outlasts_partition", "max_time"),
        ("policy: {reservations: {a: {hosts: node1, users: x, start: '2036-02-30 08:00'}}}", "start", ""),
        ("mail: {relay: 'smtp example', domain: example.org}", "relay", "smtp.example.org:25"),
        ("mail: {relay: smtp, domain: '@example.org'}", "domain", "without an @"),
        ("mail: {relay: smtp, domain: example.org, user: a, tls: false}", "tls", "unencrypted"),
        ("alerts: {mail: a@example.org}", "mail", "no server"),
        ("alerts: {host: node1}", "alerts", "nowhere"),
        ("alerts: {webhook: 'https://example.org/a', host: haed1}", "host", '"head1"'),
        ("networks: {lan: {gateway: 10.2.0.1}}\n" + HEAD("device: eno1"), "gateway", "within 10.1.0.0/16"),
        ("networks: {lan: {vlan: 20}}", "vlan", "`device`"),
        ("networks: {lan: {vlan: 5000}}\n" + HEAD("device: eno1"), "vlan", "4094"),
        (HEAD("bond: [eno1, eno2]"), "bond", "device: bond0"),
        (HEAD("device: bond0, bond: [eno1, eno1]"), "bond", "twice"),
        ("access: {firewall: true}\n" + HEAD("bond_mode: 802.3ad"), "bond_mode", "lacp"),
        (
            "networks: {lan: {vlan: 20}}\n"
            + HEAD("device: eno1.20}}}, nodes: {interfaces: {lan: {device: e"),
            "device",
            "write eno1;",
        ),
        (CHEM("budget: {cpu_hours: 500,000, per: month}"), "0", "without commas"),
        ("groups: {nodes: {alias: login}}", "alias", "login nodes"),
        ("groups: {nodes: {per_user: {cpus: 1}}}", "per_user", "login nodes"),
        ("groups: {nodes: {scratch: {disk: /dev/sdb}}}", "scratch", "private_tmp"),
    ],
)
def test_mistake_is_named_once_at_its_line_with_a_hint(tmp_path, changes, key, words):
    (found,) = diagnostics(tmp_path, text := tiny_with(changes, BASE))
    assert found.key.endswith(key)
    assert key.rpartition(".")[2] in text.splitlines()[found.line - 1]
    assert words in str(found)


def test_pattern_that_looks_like_a_regular_expression_gets_a_warning(tmp_path):
    (found,) = load(tmp_path, tiny_with("policy: {from_groups: {'p.*': {}}}", BASE)).warnings
    assert found.hint.endswith("write p*")


def test_limit_that_two_keys_set_is_an_error(motley, tmp_path):
    write(tmp_path, tiny_with(CHEM("max_time: 1h, slurm: {MaxWall: 5}"), BASE))
    assert "slurm.MaxWall: another key beside it sets this too" in "".join(
        motley("check", "--site", tmp_path)[1:]
    )


def test_budget_is_enforced_without_killing_and_does_not_decay(tmp_path):
    settings = cluster_settings(load(tmp_path, tiny_with(CHEM("budget: {cpu_hours: 5, per: month}"), BASE)))
    assert "safe" in settings["AccountingStorageEnforce"]
    assert (str(settings["PriorityDecayHalfLife"]), settings["PriorityUsageResetPeriod"]) == ("0", "MONTHLY")


def test_job_without_a_time_limit_does_not_get_its_whole_budget(tmp_path):
    site = load(tmp_path, tiny_with(CHEM("budget: {cpu_hours: 5000, per: month}"), BASE))
    assert partition_lines(site)["main"]["DefaultTime"] == "12:00:00"


def test_local_groups_stand_for_their_members(tmp_path):
    users = "users: {groups: {p1: {gid: 3001}}, local: {ann: {uid: 2001, groups: p1}, ben: {uid: 2002}}}"
    policy = "policy: {accounts: {chem: {users: ['@p1', ben]}}, from_groups: {'p*': {shares: 5}}}"
    site = load(
        tmp_path, tiny_with(f"{users}\n{policy}\ngroups: {{head: {{roles: [controller, database]}}}}")
    )
    accounts = site.description.policy.accounts
    assert {name: sorted(each.named_users) for name, each in accounts.items()} == {
        "chem": ["ann", "ben"],
        "p1": ["ann"],
    }


def test_local_group_without_its_at_sign_gets_a_warning(tmp_path):
    keys = "users: {groups: {p1: {gid: 3001}, ann: {gid: 2001}}, local: {ann: {uid: 2001}}}\n"
    keys += "policy: {accounts: {chem: {users: [p1, ann]}}}\ngroups: {head: {roles: [controller, database]}}"
    (found,) = load(tmp_path, tiny_with(keys)).warnings
    assert found.hint == 'for its members, write "@p1"'


def with_included(folder, content, names="more.yml"):
    file = write(folder, f"{TINY}include: [{names}]\n")
    (folder / "more.yml").write_bytes(content)
    return load_site(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_included_file_adds_to_a_mapping(tmp_path, encoding):
    site = with_included(tmp_path, "partitions:\r\n  more: {hosts: node1}\r\n".encode(encoding))
    assert [*site.partitions] == ["main", "more"]


@pytest.mark.parametrize(
    ("content", "names", "told"),
    [
        ("\npartitions: {more: {hosts: node9}}", "more.yml", "more.yml:2: partitions.more.hosts"),
        ("\n\nname: other", "more.yml", "more.yml:3: name: repeated key, first in "),
        ("include: [other.yml]", "more.yml", "more.yml:1: include: only cluster.yml"),
        ("# nothing", "more.yml", "more.yml:1: the file is empty"),
        ("- a", "more.yml", "more.yml:1: "),
        ("", "mroe.yml", 'did you mean "more.yml"'),
        ("", "../more.yml", "outside the site's folder"),
        ("", "more.yml, more.yml", "is read already"),
    ],
)
def test_mistake_names_the_file_that_has_it(tmp_path, content, names, told):
    with pytest.raises(InvalidSite) as invalid:
        with_included(tmp_path, content.encode(), names)
    assert told in str(invalid.value)


def test_project_with_its_own_cpu_hours_keeps_the_patterns_other_limits(tmp_path):
    keys = """
    users: {ad: {domain: ad.example.org, allow: staff}}
    groups: {head: {roles: [controller, database]}, nodes: {gpus: [{type: a100}]}}
    policy:
      from_groups: {'p*': {budget: {cpu_hours: 9, gpu_hours: 2, per: year}, slurm: {MaxJobs: 4, GrpJobs: 5}}}
      accounts: {p7: {budget: {cpu_hours: 1, per: year}, slurm: {maxjobs: 3}}}
    """
    assert policy_table(load(tmp_path, tiny_with(keys)))["database"]["account"]["p7"] == {
        "parent": "root",
        "grptresmins cpu": "60",
        "grptresmins gres/gpu": "120",
        "grpjobs": "5",
        "maxjobs": "3",
    }


def test_gateway_of_the_others_has_no_route_through_itself(tmp_path):
    keys = """
    networks: {mgmt: {subnet: 10.1.0.0/24, gateway: 10.1.0.1}}
    groups:
      head: {interfaces: {mgmt: {ip: 10.1.0.1, device: eno1}}}
      nodes: {interfaces: {mgmt: {base: 10.1.0.10, device: eno1}}}
    """
    site = load(tmp_path, tiny_with(keys))
    assert [links(site, site.hosts[name])[0].get("gateway") for name in ("head1", "node1")] == [
        None,
        "10.1.0.1",
    ]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("maintenance --start now --duration 4", "give a unit"),
        ("why --host node1 --since 7", "give a unit"),
        ("exec --hosts node1 --cmd true --timeout 30", "give a unit"),
        ("drain --hosts node1 --reason fan --wait 12", "give a unit"),
        ("why --host node[1-2]", "name one host"),
        ("drain --hosts main --reason fan", "main is a partition, with the nodes node[1-3]"),
    ],
)
def test_daily_command_names_the_mistake(motley, tmp_path, line, told):
    status, _, error = motley(*line.split(), "--site", load(tmp_path).folder)
    assert (status, told in error) == (2, True), error

import contextlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motley.derive.slurm import slurm_tables
from motley.derive.slurm_settings import spell
from motley.model.errors import InvalidSite
from sites import diagnostics, load, tiny_with

# How Slurm splits a line: an unescaped # starts a comment, and a value is quoted or has no space.
PAIR = re.compile(r'\s*(\w+)\s*=\s*(?:"([^"]*)"|(\S+))')


def as_slurm_reads(line):
    text = re.split(r"(?<!\\)#", line)[0].replace("\\#", "#")
    assert not PAIR.sub("", text).strip()
    return {key: quoted or bare for key, quoted, bare in PAIR.findall(text)}


@pytest.mark.parametrize(
    "place",
    [
        "name: %s",
        "slurm: {MailDomain: %s}",
        "slurm: {%s: x}",
        "partitions: {%s: {}}",
        "partitions: {main: {slurm: {AllowGroups: %s}}}",
        "overrides: {node1: {offline: %s}}",
        "overrides: {node1: {features: [%s]}}",
        "overrides: {node1: {gpus: {type: %s}}}",
        "users: {local: {a: {uid: 9, name: %s}}}",
        "users: {ldap: {uri: 'ldap://a', base: %s}}",
        "time: {servers: [%s]}",
        "shares: {a: {path: /a, server: head1, options: %s}}",
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\r", "\u2028", "\x85", "\x00"])
def test_line_break_is_refused_wherever_text_reaches_a_file(tmp_path, place, gap):
    (diagnostic,) = diagnostics(tmp_path, tiny_with(place % json.dumps(f"a{gap}SlurmUser=root")))
    assert str(diagnostic).isprintable()


@given(st.text(alphabet='aB= \t#"\\{}%,;\n\xa0', min_size=1, max_size=12))
def test_a_value_is_refused_or_read_back_as_one_setting(tmp_path_factory, value):
    text = tiny_with(f"partitions: {{main: {{slurm: {{AllowGroups: {json.dumps(value)}}}}}}}")
    with contextlib.suppress(InvalidSite):
        (line,) = slurm_tables(load(tmp_path_factory.getbasetemp() / "text", text))["partitions"]
        assert as_slurm_reads(" ".join(spell(line))) == line
        assert line.get("AllowGroups", "") == value.replace("\xa0", " ").strip()


def test_braces_are_never_evaluated(tmp_path, motley):
    text = "{{ 6 * 7 }} {% raw %}{# x #}"
    changes = {
        "slurm": {"MailProg": text},
        "files": [{"path": "/etc/x", "content": f"#jinja2:trim_blocks:False\n{text}"}],
        "users": {
            "local": {"a": {"uid": 9, "keys": [f"ssh-ed25519 AAAAC3 {text}"]}},
            "ldap": {"uri": "ldap://a", "base": text},
        },
    }
    load(tmp_path / "site", tiny_with(json.dumps(changes)))
    assert (
        motley("render", "--site", tmp_path / "site", "--hosts", "head1", "--out", tmp_path / "out")[0] == 0
    )
    for file in ("x", "ssh/motley-keys/a", "sssd/sssd.conf", "slurm/slurm.conf"):
        assert text in (tmp_path / "out/head1/etc" / file).read_text().replace("\\#", "#")


def test_role_variables_cannot_add_a_setting_either():
    with pytest.raises(ValueError, match="cannot be written"):
        spell({"MailDomain": "a\nSlurmUser=root"})

"""What `motley test --role` needs of a role, and what it says to someone who is adding one."""

import pytest
import yaml

from motley.lab import role_tests, suite
from motley.lab.role_tests import choose_roles, hosts_of
from motley.model.errors import BadInput
from motley.paths import ROLES
from motley.roles.reference import SPEC, readme
from motley.roles.variables import read

PLAY = "- {hosts: all, roles: [motley.hpc.motd]}"


@pytest.fixture
def new_role(monkeypatch, tmp_path):
    """Gives a function that writes its argument spec."""
    (role := tmp_path / "roles/motd").joinpath("meta").mkdir(parents=True)
    monkeypatch.setattr(role_tests, "ROLES", role.parent)
    monkeypatch.setattr(role_tests, "ROLE_TESTS", tmp_path)

    def write(**keys):
        spec = {"short_description": "Greets", "description": "Every host gets it.", "options": {}} | keys
        (role / SPEC).write_text(yaml.safe_dump({"argument_specs": {"main": spec}}))
        read.cache_clear()
        return role

    return write


def test_each_missing_part_of_a_new_role_is_named_in_turn(new_role, tmp_path):
    new_role()
    with pytest.raises(BadInput, match=r"roles/motd/meta/argument_specs.yml: add .*\n  examples: a play"):
        choose_roles(["motd"])
    role = new_role(examples=PLAY)
    with pytest.raises(BadInput, match=r"roles/motd/README.md is missing .* `./motley docs`"):
        choose_roles(["motd"])
    (role / "README.md").write_text(readme(role))
    with pytest.raises(BadInput, match=r"add tests/roles/test_motd.py"):
        choose_roles(["motd"])
    (tmp_path / "test_motd.py").touch()
    assert choose_roles(["all"]) == choose_roles(["motd", "motd"]) == ["motd"]
    new_role(examples=PLAY.replace("all", "head1"))
    with pytest.raises(BadInput, match="out of date"):
        choose_roles(["motd"])


@pytest.mark.parametrize("example", ["", "words", "- {name: x}", "- [", "- {hosts: 'a:b'}", "- {hosts: [a]}"])
def test_example_that_names_no_plain_host_is_refused(new_role, example):
    (role := new_role(examples=example)).joinpath("README.md").write_text(readme(role))
    with pytest.raises(BadInput, match="must be a list of plays"):
        hosts_of("motd")


def test_each_host_that_the_example_names_gets_a_container():
    assert (hosts_of("munge"), hosts_of("login")) == (["node1"], ["head1", "login1"])


def test_ci_runs_some_roles_and_long_runs_all():
    in_ci, in_long = (suite._scenarios(is_long, None)["roles"][-1].split(",") for is_long in (False, True))
    assert 1 < len(choose_roles(in_ci)) < len(choose_roles(in_long)) == len([*ROLES.iterdir()])

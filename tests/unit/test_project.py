"""Rules that hold for every role, and published files that are generated."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import jinja2
import jsonschema
import pytest
import yaml
from jinja2 import nodes
from pydantic import ValidationError

from motley.commands.program import namespace
from motley.derive.roles import ansible_roles
from motley.engine.evaluate import Evaluator
from motley.lab.role_tests import ROLE_TESTS, choose_roles, example_of
from motley.model.description import Description
from motley.model.load import load_site
from motley.model.schema import json_schema
from motley.roles.plays import role_order
from motley.roles.reference import generated_files, standalone_defaults
from sites import write

CHECKOUT = Path(__file__).parents[2]
ROLES = sorted((CHECKOUT / "roles").iterdir())


def read(file):
    return yaml.safe_load(file.read_text())


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_role_documents_each_variable_and_declares_its_state(role):
    options = read(role / "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert list(read(role / "defaults/main.yml")) == list(options), "give both the same names, in one order"
    if role.name != "preflight":
        assert f"{role.name}_state" in read(role / "vars/main.yml")
        applied = [
            task["motley.hpc.state"] for task in read(role / "tasks/main.yml") if "motley.hpc.state" in task
        ]
        assert applied == [{"state": f"{{{{ {role.name}_state }}}}"}]


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_role_knows_no_lab_and_keeps_systems_in_its_vars(role):
    for file in filter(Path.is_file, role.glob("*/*")):
        assert not re.search(r"\blab\b", file.read_text()), file
        assert file.parent.name in ("vars", "meta") or "debian" not in file.read_text().lower(), file


def logic_in(value):
    """The expressions that do more than vars/ may.

    One may have references, literals, comparisons, `and`, `or`, `not`, `~`, `default`, one `if`, and one more
    filter: Motley's own, `bool`, `combine` or `join`. Anything else belongs in a filter or in `derive`.
    """
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in logic_in(part)]
    tree = jinja2.Environment().parse(str(value))
    filters = [each.name for each in tree.find_all(nodes.Filter) if each.name != "default"]
    arithmetic = [each for each in tree.find_all(nodes.BinExpr) if not isinstance(each, nodes.And | nodes.Or)]
    is_simple = (
        not (arithmetic or tree.find(nodes.Call) or "{%" in str(value))
        and re.fullmatch(r"|motley\.hpc\.\w+|bool|combine|join", " ".join(filters))
        and len([*tree.find_all(nodes.CondExpr)]) <= 1
        and all(each.name in ("defined", "undefined") for each in tree.find_all(nodes.Test))
    )
    return [] if is_simple else [value]


def test_vars_hold_no_logic():
    assert [text for file in CHECKOUT.glob("roles/*/vars/*") for text in logic_in(read(file))] == []


@pytest.mark.parametrize(
    "text",
    ["a + b", "a | map('x')", "a | bool | join", "a if b else c if d else e", "a.split()", "a is match('x')"],
)
def test_logic_in_vars_would_be_found(text):
    assert logic_in({"files": [f"{{{{ {text} }}}}"]})


def test_playbook_runs_every_role_on_its_own_group(campus):
    plays = {
        play["roles"][0]: re.sub(":!motley_(slurmctld|primary)", "", play["hosts"])
        for play in read(CHECKOUT / "playbooks/site.yml")
        if "roles" in play
    }
    names = ansible_roles(campus, campus.hosts["head1"]).keys() - {"site_roles"}
    assert plays.pop("motley.hpc.preflight")
    assert plays == {f"motley.hpc.{name}": f"motley_{name}:!motley_offline" for name in names}


def test_every_role_is_in_the_playbook():
    missing = [role.name for role in ROLES if role.name not in role_order()]
    assert not missing, "add its play to playbooks/site.yml, and its hosts to src/motley/derive/roles.py"


def test_generated_files_are_current():
    files = {CHECKOUT / name: text for name, text in generated_files().items()}
    stale = [str(file) for file, text in files.items() if not file.exists() or file.read_text() != text]
    assert not stale, "run `./motley docs`"


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_role_has_an_example_and_a_test(role):
    # Its error says what to add.
    assert choose_roles([role.name]) == [role.name]
    used = [each for play in yaml.safe_load(example_of(role.name)) for each in play.get("roles", ())]
    assert f"motley.hpc.{role.name}" in used, "list the role under `roles` in a play of its `examples`"


def test_examples_set_only_variables_that_their_roles_offer():
    for play in (play for role in ROLES for play in yaml.safe_load(example_of(role.name))):
        folders = [CHECKOUT / "roles" / name.removeprefix("motley.hpc.") for name in play.get("roles", ())]
        offered = {name for folder in folders for name in read(folder / "defaults/main.yml")}
        assert play.get("vars", {}).keys() <= offered, play["name"]


def test_each_file_of_the_roles_tests_belongs_to_a_role():
    files = [file for pattern in ("test_*", "prepare/*", "group_vars/*") for file in ROLE_TESTS.glob(pattern)]
    assert {file.stem.removeprefix("test_") for file in files} - {role.name for role in ROLES} == {"all"}


def test_defaults_in_the_readmes_are_those_that_ansible_computes(campus):
    evaluator = Evaluator(campus)
    for role in (role for role in ROLES if role.name in evaluator.roles):
        variables = evaluator.roles[role.name].over({"inventory_hostname": "n1", "group_names": []})
        shown = standalone_defaults(role)
        assert evaluator.templar(variables).template({name: variables[name] for name in shown}) == shown


def test_docs_command_rewrites_only_what_is_stale_and_needs_a_checkout(motley, monkeypatch, tmp_path):
    monkeypatch.setattr("motley.commands.describe.COLLECTIONS", tmp_path / "src")
    status, _, said = motley("docs")
    assert (status, "in a checkout" in said) == (2, True)
    for name, text in (generated_files() | {"galaxy.yml": "", "docs/reference.md": "old"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "roles/munge/README.md").unlink()
    assert motley("docs")[1].splitlines()[:-1] == ["Wrote roles/munge/README.md", "Wrote docs/reference.md"]
    assert (tmp_path / "docs/reference.md").read_text() == motley("schema", "--markdown")[1]


def test_schema_prints_every_roles_variables(motley):
    printed = re.findall(r"(?m)^\| `(\w+)` \|", motley("schema", "--roles")[1])
    assert printed == [name for role in ROLES for name in read(role / "defaults/main.yml")]


def test_imports_point_one_way():
    linter = Path(sys.executable).with_name("lint-imports")
    result = subprocess.run([linter, "--no-cache"], cwd=CHECKOUT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("site", ["inventories/campus", "inventories/lab", "tests/molecule/debian12/site"])
def test_schema_takes_the_sites_and_refuses_a_misspelt_key(site):
    data = read(CHECKOUT / site / "cluster.yml")
    jsonschema.validate(data, json_schema())
    data["groups"]["head"]["host"] = "x"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json_schema())


def test_lock_file_pins_versions_and_holds_no_address():
    lines = (CHECKOUT / "requirements.lock").read_text().splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", line) for line in lines)


PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def examples(page):
    return [*map(textwrap.dedent, re.findall(r"```yaml\n(.*?) *```", page.read_text(), re.S))]


def test_whole_sites_in_the_manual_load(tmp_path):
    whole = [text for page in PAGES for text in examples(page) if text.startswith("plugin:")]
    assert whole
    (tmp_path / "keys").mkdir()
    for name in ("lustre", "epel"):
        (tmp_path / f"keys/{name}.asc").write_text("-----BEGIN PGP PUBLIC KEY BLOCK-----\n")
    # As `discover` loads it, which is the next step for a site that states no hardware.
    assert all(load_site(write(tmp_path, text), is_sketch="cpu:" not in text).partitions for text in whole)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != "roles.md"], ids=lambda page: page.name
)
def test_parts_of_sites_in_the_manual_have_known_keys_and_values(page):
    for text in examples(page):
        part = yaml.load(text.replace("sha256: ...", f"sha256: {'a' * 64}"), yaml.BaseLoader)
        if not isinstance(part, dict) or not part.keys() & Description.model_fields.keys():
            continue
        try:
            Description.model_validate(part)
        except ValidationError as error:
            assert not [each for each in error.errors() if each["type"] != "missing"], text  # noqa: PT017


@pytest.mark.parametrize("page", [*PAGES, CHECKOUT / "roles/munge/README.md"], ids=lambda page: page.name)
def test_links_and_commands_in_the_manual_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", text):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else ()
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
        ]
    flags = {context.name: context.flags for context in namespace.to_contexts()}
    for name, rest in re.findall(r"(?:\$|&&) (?:\./)?motley ([a-z.-]+)([^#&|\n]*)", text):
        assert set(re.findall(r" (--[a-z-]+)", rest)) <= flags[name].keys(), name + rest

"""Rules that hold for every role, and published files that are generated."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jinja2
import jsonschema
import pytest
import yaml
from jinja2 import nodes
from pydantic import ValidationError

from motley.commands.program import namespace
from motley.derive.roles import ansible_roles
from motley.model.description import Description
from motley.model.load import load_site
from motley.model.reference import reference_page
from motley.model.schema import json_schema
from motley.roles.reference import declaration_page, roles_page
from sites import write

CHECKOUT = Path(__file__).parents[2]
ROLES = sorted((CHECKOUT / "roles").iterdir())


def read(file):
    return yaml.safe_load(file.read_text())


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_role_documents_each_variable_and_declares_its_state(role):
    options = read(role / "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert list(read(role / "defaults/main.yml")) == list(options)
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


def test_published_schema_and_reference_are_current():
    assert json.loads((CHECKOUT / "docs/cluster.schema.json").read_text()) == json_schema(), (
        "run `motley schema`"
    )
    assert (CHECKOUT / "docs/reference.md").read_text() == reference_page(), "run `motley schema --markdown`"
    assert (CHECKOUT / "docs/role-variables.md").read_text() == roles_page(), "run `motley schema --roles`"
    assert (CHECKOUT / "docs/declaration.md").read_text() == declaration_page(), (
        "run `motley schema --declaration`"
    )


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


PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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

"""Commands that need no host. Ansible is imported only by those that use it, which keeps `check` fast."""

from dataclasses import asdict
from pathlib import Path

from invoke.exceptions import Exit

from motley.commands import views
from motley.commands.common import BAD_INPUT, command, finish, open_site, print_json, program_name, say
from motley.derive.summary import summary
from motley.init import init_site, schema_text
from motley.model.errors import BadInput, InvalidSite
from motley.model.reference import reference_page
from motley.model.units import counted
from motley.paths import COLLECTIONS


@command(
    site="The folder to start it in. Default: the current folder.",
    name="The cluster's name. Default: the folder's.",
    os="Like rocky9 or ubuntu24.04. Default: debian13.",
)
def init(site: str = ".", name: str | None = None, os: str = "debian13", json: bool = False) -> None:
    """Start a site."""
    written = init_site(Path(site), name, os)
    text = f"Wrote {written[0]}. Describe your hosts in it, then run: {program_name()} check --site {site}"
    finish({"ok": True, "files": list(map(str, written))}, json, text)


@command()
def check(site: str = ".", json: bool = False) -> None:
    """Validate a site offline, and list every error."""
    try:
        loaded = open_site(site)
        diagnostics = loaded.warnings
    except InvalidSite as invalid:
        loaded, diagnostics = None, invalid.diagnostics
    errors = [each.as_json() for each in diagnostics if each.severity == "error"]
    warnings = [each.as_json() for each in diagnostics if each.severity == "warning"]
    if json:
        print_json({"ok": not errors, "errors": errors, "warnings": warnings})
    else:
        print(*diagnostics, views.check_verdict(loaded, len(errors), len(warnings)), sep="\n")
    if errors:
        raise Exit(code=BAD_INPUT)


@command()
def show(site: str = ".", hosts: str | None = None, json: bool = False) -> None:
    """Show the cluster as a table."""
    loaded = open_site(site)
    (print_json if json else views.print_summary)(summary(loaded, loaded.select(hosts)))


@command(out="The file to write. Default: standard output.")
def diagram(site: str = ".", out: str | None = None, json: bool = False) -> None:
    """Draw networks, groups, routers, storage and switches as an SVG picture."""
    from motley.drawing.diagram import diagram_svg

    picture = diagram_svg(open_site(site))
    if out:
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        Path(out).write_text(picture)
    finish({"ok": True, "out": out, "svg": picture}, json, f"Wrote {out}" if out else picture)


@command(out="The folder to write to. Required.")
def render(site: str = ".", out: str | None = None, hosts: str | None = None, json: bool = False) -> None:
    """Write the files that apply would, offline, as OUT/HOST/PATH. Secrets are left out."""
    from motley.applying import render as operation

    if out is None:
        raise BadInput("--out is missing; name the folder to write to")
    loaded = open_site(site)
    rendered, of_site = operation.render(loaded, loaded.select(hosts), Path(out), say)
    files = len(of_site) + sum(len(each.files) + len(each.for_install) for each in rendered.values())
    by_host = {name: asdict(each) for name, each in rendered.items()}
    report = {"ok": True, "out": out, "hosts": by_host, "site_files": of_site}
    finish(report, json, f"Wrote {counted(files, 'file')} for {counted(len(rendered), 'host')} to {out}")


@command(markdown="Print the reference page instead.", roles="Print the variables of every role instead.")
def schema(markdown: bool = False, roles: bool = False) -> None:
    """Print the JSON Schema of cluster.yml, for editors."""
    from motley.roles.reference import roles_page

    print(roles_page() if roles else reference_page() if markdown else schema_text(), end="")


@command()
def docs() -> None:
    """Rewrite the generated files of a checkout: the roles' READMEs, the reference pages and the schema."""
    from motley.roles.reference import generated_files

    checkout = COLLECTIONS.parent
    if not (checkout / "galaxy.yml").is_file():
        raise BadInput("the manual is not installed with Motley; run `./motley docs` in a checkout")
    for name, text in generated_files().items():
        if not (file := checkout / name).exists() or file.read_text() != text:
            file.write_text(text)
            print(f"Wrote {name}")
    print("The generated files are up to date.")

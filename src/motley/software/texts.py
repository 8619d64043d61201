"""Prints the tree's modulefiles, commands and examples."""

from collections.abc import Iterable
from pathlib import Path

from motley.printing import templates_in

HERE = Path(__file__).parent
TEMPLATES = templates_in(HERE / "templates")


def printed(template: str, **values: object) -> str:
    return TEMPLATES.get_template(f"{template}.j2").render(values)


def examples(names: Iterable[str]) -> dict[str, str]:
    """By their paths in the tree."""
    files = (HERE / f"examples/{name}{kind}.sh" for name in names for kind in ("", "-distributed"))
    return {f"examples/{file.name}": file.read_text() for file in files if file.is_file()}


def all_examples() -> set[str]:
    return {f"examples/{file.name}" for file in HERE.glob("examples/*.sh")}

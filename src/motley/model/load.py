"""Finds and loads a site."""

import dataclasses
from pathlib import Path

from motley.model.discovered import (
    addresses_file,
    fabric_file,
    fabric_names,
    hardware_file,
    load_addresses,
    load_fabric,
    load_hardware,
)
from motley.model.errors import BadInput, InvalidSite
from motley.model.includes import SiteDocument
from motley.model.members import with_local_members
from motley.model.resolve import resolve
from motley.model.rules import check_rules
from motley.model.site import SITE_FILE, Site
from motley.model.validate import validate

BUNDLED_SITES = (Path(__file__).parent.parent / "inventories").resolve()


def find_site(given: str) -> Path:
    """The cluster.yml of a folder, or of a name under inventories/."""
    path = Path(given)
    if path.name == SITE_FILE and path.is_file():
        return path
    for folder in (path, Path("inventories") / path, BUNDLED_SITES / path):
        if (folder / SITE_FILE).is_file():
            return folder / SITE_FILE
    if path.is_file() or (path / "cluster.yaml").is_file():
        raise BadInput(f"{given}: a site is a folder with a file named {SITE_FILE}; rename the file")
    names = ", ".join(sorted(file.parent.name for file in BUNDLED_SITES.glob(f"*/{SITE_FILE}")))
    raise BadInput(
        f"no {SITE_FILE} in {path.absolute()}; give --site a site's folder or one of {names}, "
        "or start a site with `motley init`"
    )


def load_site(file: Path, is_sketch: bool = False) -> Site:
    """Raises InvalidSite, with every error. With `is_sketch`, for `discover`, hardware may be missing."""
    document, folder = SiteDocument(file), file.parent.resolve()
    errors = document.errors
    description = with_local_members(validate(document.data, errors))
    stored = {name: fabric_file(folder, name) for name in fabric_names(description.networks)}
    try:
        discovered = {name: load_fabric(file) for name, file in stored.items() if file.is_file()}
        node_types = load_hardware(hardware_file(folder))
        addresses = load_addresses(addresses_file(folder))
    except InvalidSite as invalid:
        raise InvalidSite((*errors.diagnostics, *invalid.diagnostics)) from None
    site = resolve(folder, description, node_types, is_sketch, errors)
    site = dataclasses.replace(site, discovered=discovered, stored_addresses=addresses)
    check_rules(site, errors)
    if errors.has_errors:
        raise InvalidSite(errors.diagnostics)
    return dataclasses.replace(site, warnings=errors.diagnostics)

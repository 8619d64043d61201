"""The site's templates, as the portal's form takes them: each field is text."""

import math

from motley.model.catalogue import listed
from motley.model.keys.job_templates import JobTemplate
from motley.model.site import Site
from motley.model.units import format_size


def job_templates(site: Site) -> dict[str, dict[str, str]]:
    return {name: _fields(site, each) for name, each in site.description.portal.templates.items()}


def _fields(site: Site, template: JobTemplate) -> dict[str, str]:
    fields = {key: str(value) for key, value in vars(template).items() if value is not None}
    software = site.description.software
    versions = [each for each in (listed(software) if software else ()) if each.name == template.module]
    if versions:
        fields["module"] = max(versions, key=lambda each: each.application.default).module
    if template.time:
        fields["time"] = "unlimited" if math.isinf(template.time) else _time(math.ceil(template.time / 60))
    if template.memory:
        fields["memory"] = format_size(template.memory)
    fields["licences"] = ",".join(f"{name}:{count}" for name, count in template.licences.items())
    return {key: value for key, value in fields.items() if value}


def _time(minutes: int) -> str:
    parts = {"d": minutes // 1440, "h": minutes // 60 % 24, "m": minutes % 60}
    return " ".join(f"{count}{unit}" for unit, count in parts.items() if count)

"""All that a site has to build."""

from motley.model.catalogue import listed
from motley.model.errors import BadInput
from motley.model.keys.software import Software
from motley.model.site import Site
from motley.software.images import image_job
from motley.software.jobs import Job
from motley.software.oneapi import oneapi_job


def software_of(site: Site) -> Software:
    if not site.description.software:
        raise BadInput(f"{site.name} has no `software`; add it, like `software: {{path: /apps}}`")
    return site.description.software


def jobs_of(site: Site) -> list[Job]:
    if not (software := site.description.software):
        return []
    images = [
        image_job(site, entry, arch)
        for entry in listed(software)
        for arch in site.image_architectures(entry.application)
    ]
    return images + ([oneapi_job(site, software.path, software.oneapi)] if software.oneapi else [])

"""Checks that span more than one key."""

from motley.model.errors import Errors
from motley.model.rules import (
    access,
    folders,
    gpus,
    hosts,
    lnet,
    lustre,
    monitoring,
    networks,
    policy,
    portal,
    provisioning,
    redundancy,
    repositories,
    reservations,
    routes,
    scheduling,
    shares,
    site_files,
    slurm,
    slurm_packages,
    slurm_settings,
    software,
    users,
)
from motley.model.site import Site


def check_rules(site: Site, errors: Errors) -> None:
    for subject in (
        hosts,
        networks,
        slurm,
        slurm_packages,
        slurm_settings,
        users,
        policy,
        scheduling,
        reservations,
        shares,
        lustre,
        lnet,
        routes,
        site_files,
        repositories,
        software,
        monitoring,
        gpus,
        access,
        portal,
        provisioning,
        redundancy,
        folders,
    ):
        subject.check(site, errors)

"""Checks that span more than one key."""

from motley.model.errors import Errors
from motley.model.rules import (
    access,
    backups,
    folders,
    gpus,
    job_templates,
    lnet,
    login,
    lustre,
    monitoring,
    networks,
    nodes,
    policy,
    portal,
    provisioning,
    repositories,
    routes,
    scheduling,
    shares,
    sign_in,
    site_files,
    slurm,
    slurm_packages,
    slurm_settings,
    software,
    user_scratch,
    users,
)
from motley.model.site import Site


def check_rules(site: Site, errors: Errors) -> None:
    for subject in (
        nodes,
        networks,
        slurm,
        slurm_packages,
        slurm_settings,
        users,
        policy,
        scheduling,
        shares,
        lustre,
        user_scratch,
        login,
        lnet,
        routes,
        site_files,
        repositories,
        software,
        monitoring,
        gpus,
        access,
        portal,
        sign_in,
        job_templates,
        provisioning,
        backups,
        folders,
    ):
        subject.check(site, errors)

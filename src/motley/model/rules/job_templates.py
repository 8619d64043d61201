"""A template in `portal.templates` asks only for what the site has."""

import re

from motley.model.catalogue import listed
from motley.model.errors import Errors, KeyPath, suggest
from motley.model.keys.job_templates import JobTemplate
from motley.model.keys.policy import NORMAL_QOS
from motley.model.resolve import check_name
from motley.model.rules.software import OWN_MODULES
from motley.model.site import Site


def check(site: Site, errors: Errors) -> None:
    for name, template in site.description.portal.templates.items():
        path = ("portal", "templates", name)
        if template.partition and not errors.is_damaged("partitions"):
            check_name(template.partition, ("partitions",), site.partitions, (*path, "partition"), errors)
        if template.tasks and template.tasks < (template.nodes or 1):
            errors.add((*path, "tasks"), f"{template.nodes} nodes need at least as many tasks", "raise it")
        if not errors.is_damaged("policy"):
            _check_policy(site, template, path, errors)
        if not errors.is_damaged("software"):
            _check_software(site, template, path, errors)
        if not site.is_sketch and not any(
            map(errors.is_damaged, ("groups", "hardware", "overrides", "partitions"))
        ):
            _check_nodes(site, template, path, errors)
        try:
            re.compile(template.plot)
        except (re.error, OverflowError, RecursionError) as error:
            errors.add((*path, "plot"), f"is not a regular expression: {error}", "correct it")


def _check_policy(site: Site, template: JobTemplate, path: KeyPath, errors: Errors) -> None:
    policy = site.description.policy
    # Without any, the site may make its QOS by hand.
    if template.qos and template.qos != NORMAL_QOS and policy.has_accounts:
        check_name(template.qos, ("policy", "qos"), policy.qos, (*path, "qos"), errors)
    for name, count in template.licences.items():
        check_name(name, ("policy", "licences"), policy.licences, (*path, "licences"), errors)
        if name in policy.licences and count > (total := policy.licences[name].count):
            errors.add((*path, "licences"), f"the site has {total} of {name}", "ask for fewer")


def _check_software(site: Site, template: JobTemplate, path: KeyPath, errors: Errors) -> None:
    software = site.description.software
    names = {*software.applications, *software.environments} if software else set()
    if software and software.has_toolchain:
        names |= OWN_MODULES - {"mpi", "openmp"} if software.oneapi else {"gnu"}
    modules = [each.module for each in listed(software)] if software else []
    name, _, version = template.module.partition("/")
    if name and name not in names:
        errors.add((*path, "module"), f'no module "{name}"', suggest(name, names, "add it under `software`"))
    elif version and name not in OWN_MODULES and template.module not in modules:
        errors.add((*path, "module"), f"{name} has no version {version}", f"write {name} alone")
    if template.kind in ("mpi", "openmp") and template.kind not in names:
        errors.add(
            (*path, "kind"), f"needs the module {template.kind}", "add that to `software.environments`"
        )
    if template.kind == "sycl" and "dpcpp" not in names:
        errors.add((*path, "kind"), "needs oneAPI", "add `software.oneapi`")


def _check_nodes(site: Site, template: JobTemplate, path: KeyPath, errors: Errors) -> None:
    if template.partition not in (None, *site.partitions):
        return
    partitions = [site.partitions[template.partition]] if template.partition else site.partitions.values()
    nodes = [each.settings for each in {site.hosts[name].profile for names in partitions for name in names}]
    where = f"no node{f' in {template.partition}' if template.partition else ''}"
    if template.arch and all(node.arch not in (None, template.arch) for node in nodes):
        errors.add((*path, "arch"), f"{where} is {template.arch}", "remove it, or choose another partition")
    if template.memory and all(node.memory and node.memory < template.memory for node in nodes):
        errors.add((*path, "memory"), f"{where} has that much", "ask for less, or choose another partition")
    types = {kind for node in nodes for gpu in node.gpus or () for kind in gpu.slurm_types}
    if template.gpu_type and template.gpu_type not in types:
        problem = f'{where} has GPUs of the type "{template.gpu_type}"'
        errors.add((*path, "gpu_type"), problem, suggest(template.gpu_type, types, "remove it"))
    elif template.gpus and not any(node.gpus for node in nodes):
        errors.add((*path, "gpus"), f"{where} has GPUs", "remove it, or choose another partition")

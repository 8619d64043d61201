"""The monitor host."""

from motley.model.errors import Errors
from motley.model.hostlist import brief
from motley.model.site import Site


def check(site: Site, errors: Errors) -> None:
    monitors, monitoring = site.with_role("monitor"), site.description.monitoring
    managed = [host for host in monitors if host.profile.group.managed]
    if len(managed) > 1 and monitoring.ganglia:
        path = ("groups", managed[1].profile.group_name, "roles")
        problem = f"{brief(host.name for host in managed)} are all monitors"
        errors.warn(path, problem, f"only {managed[0].name} runs Ganglia")
    if not monitors and not errors.lost_in("groups") and monitoring.ganglia:
        for key in monitoring.model_fields_set & {"ganglia", "certificate"}:
            errors.add(("monitoring", key), "no host runs Ganglia", "give one group the role monitor")
        if monitoring.allow and not site.exports_metrics and not errors.is_damaged("alerts"):
            hint = "give one group the role monitor, or set `prometheus: true`"
            errors.add(("monitoring", "allow"), "no host runs Ganglia or node_exporter", hint)
    check_certificate(monitoring.certificate, monitoring.key, "monitoring", errors)


def check_certificate(certificate: str | None, key: str | None, section: str, errors: Errors) -> None:
    if bool(certificate) != bool(key) and not errors.lost_in(section):
        given, missing = ("certificate", "key") if certificate else ("key", "certificate")
        errors.add((section, given), f"it comes without its {missing}", f"give `{missing}` too")

"""The monitor host, and the GPUs' software."""

from motley.model.hostlist import brief
from motley.model.mistakes import Findings
from motley.model.site import Profile, Site
from motley.model.systems import distribution, uses_rpm

MOST_MIG_UNITS = 7
# The eighths of its memory that a slice takes at least, by its compute units.
MIG_EIGHTHS = {3: 4, 7: 8}


def check(site: Site, findings: Findings) -> None:
    monitors, monitoring = site.with_role("monitor"), site.description.monitoring
    managed = [host for host in monitors if host.profile.group.managed]
    if len(managed) > 1 and monitoring.ganglia:
        path = ("groups", managed[1].profile.group_name, "roles")
        problem = f"{brief(host.name for host in managed)} are all monitors"
        findings.warn(path, problem, f"only {managed[0].name} runs Ganglia")
    if not monitors and not findings.lost_in("groups") and monitoring.ganglia:
        for key in monitoring.model_fields_set & {"ganglia", "allow", "certificate"}:
            findings.add(("monitoring", key), "no host runs Ganglia", "give one group the role monitor")
    if bool(monitoring.certificate) != bool(monitoring.key) and not findings.lost_in("monitoring"):
        given, missing = ("certificate", "key") if monitoring.certificate else ("key", "certificate")
        findings.add(("monitoring", given), f"it comes without its {missing}", f"give `{missing}` too")
    for profile in site.profiles:
        _check_nvidia(site, profile, findings)


def _check_nvidia(site: Site, profile: Profile, findings: Findings) -> None:
    nvidia = profile.settings.nvidia
    for gpu in profile.settings.gpus or ():
        if (units := sum(int(each[0]) for each in gpu.mig)) > MOST_MIG_UNITS:
            problem = f"the MIG slices of {gpu.type} take {units} compute units"
            findings.add(profile.origins["gpus"], problem, f"a GPU has at most {MOST_MIG_UNITS}")
        elif (eighths := sum(MIG_EIGHTHS.get(int(each[0]), int(each[0])) for each in gpu.mig)) > 8:
            problem = f"the MIG slices of {gpu.type} take {eighths} eighths of its memory"
            findings.add(profile.origins["gpus"], problem, "a 3g slice takes half; leave one out")
    is_ubuntu = distribution(profile.os) == "ubuntu"
    for key in (key for key in ("driver", "cuda") if getattr(nvidia, key) == "distribution"):
        if uses_rpm(profile.os) and (key == "cuda" or profile.has_nvidia_gpus):
            findings.add(
                profile.origins[f"nvidia.{key}"], f"{profile.os} does not package it", "use NVIDIA's"
            )
    if is_ubuntu and nvidia.driver != "none" and not nvidia.branch and profile.has_nvidia_gpus:
        cure = "add `branch`, like 580"
        findings.add(profile.origins["nvidia.driver"], "Ubuntu's packages are named by branch", cure)
    if nvidia.branch and nvidia.driver == "distribution" and not is_ubuntu:
        path = profile.origins["nvidia.branch"]
        findings.add(path, "the distribution has one branch", "remove it, or set `driver: nvidia`")
    if nvidia.cuda == "distribution" and nvidia.driver == "nvidia":
        cure = "give NVIDIA's version, like 12.8"
        findings.add(profile.origins["nvidia.cuda"], "it would bring the distribution's driver", cure)
    for key, is_nvidias in (("driver", nvidia.driver == "nvidia"), ("cuda", nvidia.cuda[0].isdigit())):
        if is_nvidias and not site.extra_sources(profile.os, site.arch(profile)):
            cure = "add NVIDIA's to `repositories.extra`, unless the hosts have it"
            findings.warn(profile.origins[f"nvidia.{key}"], "the site names no source for it", cure)

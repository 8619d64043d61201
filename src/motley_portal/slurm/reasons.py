"""Why a job waits, in plain words."""

import re

PLAIN = {
    "": "Slurm has not looked at it yet.",
    "None": "Slurm has not looked at it yet.",
    "Priority": "Jobs with a higher priority are ahead of it.",
    "Resources": "It is next, once enough cores, memory or GPUs are free.",
    "Licenses": "All the licences that it needs are in use.",
    "JobHeldUser": "It is held until it is released.",
    "JobHeldAdmin": "An operator has held it, and only an operator can release it.",
    "Dependency": "It waits for another job.",
    "DependencyNeverSatisfied": "The job that it waits for has failed, so it will never start.",
    "BeginTime": "Its start time has not come.",
    "Reservation": "Its reservation has not begun, or is full.",
    "ReqNodeNotAvail": "Nodes that it needs are down, drained or reserved.",
    "Nodes required for job": "Nodes that it needs are down, drained or kept for another partition.",
    "NodeDown": "A node that it needs is down.",
    "BadConstraints": "No node has what it asks for, so it will never start.",
    "PartitionDown": "Its partition is closed.",
    "PartitionInactive": "Its partition is closed.",
    "PartitionTimeLimit": "Its time limit is longer than the partition allows. Shorten it.",
    "PartitionNodeLimit": "The partition does not give that number of nodes.",
    "PartitionConfig": "It asks for more than the partition has.",
    "JobArrayTaskLimit": "As many of its array's tasks are running as it allows.",
    "InvalidAccount": "Its account is not one of the user's.",
    "InvalidQOS": "Its QOS is not one of the user's.",
    "launch failed requeued held": "It could not be started on its node, and is held.",
    "job requeued in held state": "It was requeued, and is held until it is released.",
    "JobHoldMaxRequeue": "It was requeued as often as Slurm allows, and is held.",
    "user env retrieval failed": "The user's login environment could not be read, so it is held.",
    "MaxMemPerLimit": "It asks for more memory for each core or node than the partition allows.",
    "AccountNotAllowed": "Its partition does not admit its account.",
    "QOSNotAllowed": "Its partition does not admit its QOS.",
    "Job's QOS not permitted": "Its partition does not admit its QOS.",
    "Job's account not permitted": "Its partition does not admit its account.",
    "QOSUsageThreshold": "Its account's fair share is too low for its QOS.",
    "ReservationDeleted": "Its reservation was deleted, so it is held.",
    "Cleaning": "Its last run is being cleaned up.",
    "Prolog": "Its nodes are being prepared.",
}
LIMITED = {
    "cpu": "cores",
    "mem": "memory",
    "gres": "GPUs",
    "node": "nodes",
    "wall": "time",
    "license": "licences",
    "billing": "billed use",
    "jobs": "jobs",
}


def in_plain_words(reason: str) -> str:
    if plain := PLAIN.get(reason.partition(",")[0]):
        return plain
    if not (limit := re.fullmatch(r"(Assoc|QOS|(?=Max))((?:Grp|Max|Min).*)", reason)):
        begun = (text for start, text in PLAIN.items() if " " in start and reason.startswith(start))
        return next(begun, f"Slurm says: {reason}.")
    whose = "its account" if limit[1] == "Assoc" else "its QOS"
    what = next((name for word, name in LIMITED.items() if word in limit[2].lower()), "resources")
    if limit[2].startswith("Min"):
        return f"It asks for less than {whose} requires of a job."
    if re.search("RunMin", reason):
        return f"It would pass the limit of {whose} on the minutes of {what} that running jobs have left."
    if "Minutes" in reason and "PerJob" not in reason:
        return f"It would use more minutes of {what} than {whose} has left."
    if re.search("PerJob|PerNode", reason):
        return f"It asks for more {what} than {whose} allows one job."
    return f"It would pass the limit on {what} of {whose}, and waits for other jobs to end."

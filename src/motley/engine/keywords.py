"""What of Ansible's language the fast way understands. A task or play with more runs through Ansible."""

from collections.abc import Iterator, Mapping
from typing import Any

from motley.roles.plays import PREFIX

TASK_KEYWORDS = {"name", "when", "no_log"}
# The playbook's own guards: `Steps` asks the right host, and Ansible runs them before what reads them.
GUARD_KEYWORDS = {*TASK_KEYWORDS, "register", "run_once", "delegate_to", "ignore_unreachable"}
PLAY_KEYWORDS = {"name", "hosts", "gather_facts", "become", "any_errors_fatal", "roles", "tasks"}


def module_of(task: Mapping[str, Any], keywords: set[str]) -> str:
    """Empty unless it is one of Motley's, with nothing beside it but these keywords."""
    others = [key for key in task if key not in keywords]
    is_plain = len(others) == 1 and others[0].startswith(PREFIX) and isinstance(task[others[0]], Mapping)
    return others[0].removeprefix(PREFIX) if is_plain else ""


def conditions_of(task: Mapping[str, Any]) -> list[Any]:
    when = task.get("when")
    return when if isinstance(when, list) else [] if when is None else [when]


def is_plain_play(play: Mapping[str, Any]) -> bool:
    """It has one role or only tasks, and needs no facts."""
    roles = play.get("roles", ())
    has_one_part = len(roles) + ("tasks" in play) == 1 and all(isinstance(each, str) for each in roles)
    return has_one_part and play.keys() <= PLAY_KEYWORDS and play.get("gather_facts") is False


def names_set_by(value: Any) -> Iterator[str]:
    """The variables that these tasks register or set, in blocks too."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if key == "register":
                yield inner
            elif key.rpartition(".")[2] == "set_fact" and isinstance(inner, Mapping):
                yield from inner
            elif key in ("block", "rescue", "always", "pre_tasks", "tasks", "post_tasks"):
                yield from names_set_by(inner)
    elif isinstance(value, list):
        for each in value:
            yield from names_set_by(each)

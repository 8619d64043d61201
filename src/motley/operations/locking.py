"""Keeps two runs from changing one cluster."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from motley.engine.evaluate import Evaluator
from motley.engine.lock import locked
from motley.model.site import Host, Site


def cluster_lock(
    site: Site, evaluator: Evaluator, what: str, say: Callable[[str], None], chosen: Sequence[Host] = ()
) -> AbstractContextManager[None]:
    controller = site.serving_controller
    return locked(
        evaluator.ssh_login(controller.name) if controller.profile.is_in_service else None, what, say
    )

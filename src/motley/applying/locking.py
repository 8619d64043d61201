"""What every run that changes a cluster begins with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from motley.applying.admission import Admission, allowed_words, refuse
from motley.applying.rekeying import Rekeying
from motley.engine.evaluate import Evaluator
from motley.model.site import Host, Site
from motley.runs import Say
from motley.transport.lock import locked


@contextmanager
def cluster_lock(
    site: Site, evaluator: Evaluator, what: str, say: Say, chosen: Sequence[Host] = ()
) -> Iterator[Admission]:
    """Keeps other runs out, refuses an older site, and finishes a rotation that was cut short."""
    allowed = allowed_words(evaluator.variables(site.serving_controller.name).get("motley_allow"))
    with locked(what) as lock:
        is_first = not lock.is_taken
        # Of the commands that name no hosts, only `provision` can work without a controller.
        others = [host.name for host in chosen or filter(None, [site.provisioner])]
        lock.take(site, others, evaluator.connect, say)
        admission = Admission(site, lock.controllers, evaluator.connect)
        refuse(admission.obstacles([host.name for host in chosen], allowed))
        if "older-site" not in allowed:
            admission.note_seen()
        if admission.is_paused and is_first:
            Rekeying(site, evaluator, say).finish()
        yield admission

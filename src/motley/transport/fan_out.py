"""Does the same work on many hosts at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from motley.model.errors import Failure
from motley.transport.connection import Connection, RemoteError

T = TypeVar("T")
AT_ONCE = 32


def on_each(
    hosts: Iterable[Connection], work: Callable[[Connection], T]
) -> tuple[dict[str, T], dict[str, RemoteError]]:
    """Returns the results and the errors by host. `hosts` is read in this thread, while the work goes on."""

    def attempt(host: Connection) -> tuple[str, T | RemoteError]:
        try:
            return host.name, work(host)
        except RemoteError as error:
            return host.name, error

    with ThreadPoolExecutor(AT_ONCE) as pool:
        ended = list(pool.map(attempt, hosts))
    errors = {name: each for name, each in ended if isinstance(each, RemoteError)}
    return {name: each for name, each in ended if not isinstance(each, RemoteError)}, errors


def on_all(hosts: Iterable[Connection], work: Callable[[Connection], T]) -> dict[str, T]:
    """If any host fails, raises Failure once all have ended."""
    results, errors = on_each(hosts, work)
    if errors:
        raise Failure("\n".join(map(str, errors.values())))
    return results

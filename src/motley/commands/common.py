"""What every command shares: exit statuses, the site, and output."""

import functools
import inspect
import json
import math
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.tasks import Task

from motley.applying.lint import linted
from motley.commands.outputs import FLAGS, OUTPUTS, refuse_overwriting
from motley.lab.places import running_site
from motley.model.errors import BadInput, Failure, parse_flag
from motley.model.file_errors import described, is_users
from motley.model.load import find_site, load_site
from motley.model.site import Site
from motley.model.units import parse_duration

FAILED, BAD_INPUT = 1, 2
LONGEST_WAIT_SECONDS = 365 * 86400
SHARED_HELP = {
    "site": "A site's folder, or a name under inventories/. Default: the current folder.",
    "hosts": "A hostlist or a group. Default: all.",
    "json": "Print JSON.",
}


def command(called: str | None = None, /, **helps: str) -> Callable[[Callable[..., None]], Task[Any]]:
    """Makes a task that ends with Motley's exit statuses, under `invoke` too."""

    def decorate(body: Callable[..., None]) -> Task[Any]:
        parameters = inspect.signature(body).parameters
        outputs = {flag: OUTPUTS[called or body.__name__, flag] for flag in FLAGS if flag in parameters}

        @functools.wraps(body)
        def guarded(context: Context, **options: Any) -> None:
            try:
                _refuse_traps(context, options)
                given = {name: each.default for name, each in parameters.items()} | options
                for flag in filter(given.get, outputs):
                    refuse_overwriting(load_site(site_file(given["site"])), outputs[flag], flag, given[flag])
                body(**options)
            except BrokenPipeError:
                raise reader_left() from None
            except (BadInput, Failure, OSError) as error:
                raise _ended_by(error, options) from None
            except RuntimeError as error:
                # That is how pathlib reports a loop of links.
                if not isinstance(error.__context__, OSError):
                    raise
                raise _ended_by(error.__context__, options) from None

        # Invoke reads the flags from the signature, after a first parameter for its context.
        task, first = cast(Any, guarded), inspect.Parameter("context", inspect.Parameter.POSITIONAL_ONLY)
        task.__signature__ = inspect.Signature([first, *parameters.values()])
        help_ = {option: helps.get(option) or SHARED_HELP[option] for option in parameters}
        return Task(task, name=called, help=help_, auto_shortflags=False, positional=[])

    return decorate


def _ended_by(error: Exception, options: dict[str, Any]) -> Exit:
    if options.get("json"):
        print_json({"ok": False, "error": described(error)})
    return Exit(described(error), BAD_INPUT if isinstance(error, BadInput) or is_users(error) else FAILED)


def reader_left() -> Exit:
    """As after `| head`. Python would flush into the closed pipe once more."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return Exit(code=FAILED)


def _refuse_traps(context: Context, options: dict[str, Any]) -> None:
    # Invoke's own flag, which would run the task for real.
    if context.config.run.dry:
        raise BadInput("--dry is not supported; `render` shows the files without touching a host")
    texts = {name.replace("_", "-"): value for name, value in options.items() if isinstance(value, str)}
    for flag, text in texts.items():
        if not names_in(text):
            raise BadInput(f"--{flag} is empty; give a value, or leave the flag out")
        if os.path.expanduser(text).startswith("~"):
            raise BadInput(f"--{flag}: {text} is in the home of no user; give a full path")


def site_file(given: str) -> Path:
    """`lab` is the site that the lab runs, which may be a copy on another subnet."""
    running = running_site() if given == "lab" and not Path(given).exists() else None
    return find_site(str(running or given))


def open_site(given: str) -> Site:
    return linted(load_site(site_file(given)))


def waiting_seconds(wait: str) -> int:
    return math.ceil(min(parse_flag("wait", parse_duration, wait), LONGEST_WAIT_SECONDS))


def names_in(text: str | None) -> list[str]:
    return (text or "").replace(",", " ").split()


def whole_number(flag: str, text: str, least: int, most: int) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or not least <= int(text) <= most:
        raise BadInput(f"--{flag}: give {least} to {most:,}")
    return int(text)


def program_name() -> str:
    return os.environ.get("MOTLEY_COMMAND", "motley")


def say(text: str) -> None:
    """Progress goes to standard error, so that standard output holds only the result."""
    sys.stdout.flush()
    # In one write, as threads speak side by side.
    print(f"{described(text)}\n", end="", file=sys.stderr, flush=True)


def confirms(question: str) -> bool:
    say(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def is_trusted(fingerprints: str | None, host: str, seen: str) -> bool:
    """Whether a new host key is one that the admin gave, or confirms on the terminal."""
    if fingerprints or not sys.stdin.isatty():
        given = [each.strip().removeprefix("SHA256:") for each in (fingerprints or "").split(",")]
        return seen.removeprefix("SHA256:") in given
    return confirms(f"{host} has a new host key, {seen}. Does its console show the same?")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def finish(report: dict[str, Any], as_json: bool, view: str | Callable[[dict[str, Any]], object]) -> None:
    """Prints a command's result, and exits with 1 unless it is `ok`. `view` is its text, or prints that."""
    if as_json:
        print_json(report)
    elif isinstance(view, str):
        print(view)
    else:
        view(report)
    if not report["ok"]:
        raise Exit(code=FAILED)

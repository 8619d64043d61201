"""Runs Motley's programs on a host inside this process: starting Python takes longer than they do."""

from __future__ import annotations

import io
import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from subprocess import CompletedProcess

NODE_HOME = "/usr/local/lib/motley"


def attempt_script(path: str, *arguments: str) -> CompletedProcess[str]:
    return _attempt(lambda: runpy.run_path(path, run_name="__main__"), [path, *arguments])


def attempt_node(*arguments: str) -> CompletedProcess[str]:
    """Runs `motley-node`."""
    sys.path.insert(0, NODE_HOME)
    try:
        return _attempt(lambda: runpy.run_module("node", run_name="__main__"), ["motley-node", *arguments])
    finally:
        sys.path.remove(NODE_HOME)


def _attempt(start: Callable[[], object], words: list[str]) -> CompletedProcess[str]:
    """A program that is missing or damaged counts as failed."""
    own_words, sys.argv, problem = sys.argv, words, ""
    with redirect_stdout(io.StringIO()) as output:
        try:
            start()
        except SystemExit as end:
            problem = str(end.code or "")
        except Exception as error:
            problem = repr(error)
        finally:
            sys.argv = own_words
    return CompletedProcess(words, int(bool(problem)), output.getvalue(), problem)

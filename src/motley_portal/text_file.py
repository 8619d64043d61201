"""A text file as the editor shows it, and back. A browser's text area knows only one line ending."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque

from motley_portal.errors import Refused

BOM = "\ufeff"
ENDING = re.compile(r"(\r\n|\r|\n)")


def shown(content: bytes) -> str:
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Refused("It is not UTF-8 text, so the editor would damage it.")
    return ENDING.sub("\n", text.removeprefix(BOM))


def stored(typed: str, original: bytes) -> str:
    """What was typed, with the original's BOM and line endings, and its final newline if it had one."""
    if "\0" in typed:
        raise Refused("The text holds a null character.")
    old = original.decode(errors="replace")
    parts = ENDING.split(old.removeprefix(BOM))
    old_lines, old_endings = parts[:-1:2], parts[1::2]
    *lines, rest = ENDING.split(typed)[::2]
    if rest and not parts[-1]:
        lines, rest = [*lines, rest], ""
    endings = _endings(lines, old_lines, old_endings)
    return BOM * old.startswith(BOM) + "".join(line + end for line, end in zip(lines, endings)) + rest


def _endings(lines: list[str], old_lines: list[str], old_endings: list[str]) -> list[str]:
    """A line that was there keeps its own ending. Any other gets the commonest."""
    usual = Counter(old_endings or ["\n"]).most_common(1)[0][0]
    # What is the same at both ends is matched by position, and what lies between by its text.
    most = min(len(lines), len(old_lines))
    head = next((at for at in range(most) if lines[at] != old_lines[at]), most)
    tail = next((at for at in range(most - head) if lines[~at] != old_lines[~at]), most - head)
    old_end, known = len(old_lines) - tail, defaultdict[str, deque[str]](deque)
    for line, ending in zip(old_lines[head:old_end], old_endings[head:old_end]):
        known[line].append(ending)
    between = [known[line].popleft() if known[line] else usual for line in lines[head : len(lines) - tail]]
    return old_endings[:head] + between + old_endings[old_end:]

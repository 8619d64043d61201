# Managed by Motley. Changes made here are lost.
"""Reads qsub's command line and a script's directives."""

from __future__ import annotations

import codecs
import getopt
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from .values import Refused, about

LETTERS = "a:A:b:c:C:d:D:e:EfF:Ghi:Ij:J:k:K:l:L:m:M:nN:o:p:P:q:r:R:S:t:T:u:v:Vw:W:xXz"
WORD = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s"'\\])+"""
# What a word processor or a web page makes of a directive.
TYPESET = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ")
ATTRIBUTE_LETTERS = {"job_array_request": "t", "project": "P"}


@dataclass
class Request:
    options: dict[str, str] = field(default_factory=dict)
    resources: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    dependencies: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def pass_over(self, what: str, why: str = "it has no effect under Slurm") -> None:
        self.notices.append(f"{what} is passed over: {why}")

    def add(self, letter: str, value: str) -> None:
        """A later option wins."""
        if letter == "l":
            self.add_resources(value)
        elif letter == "L":
            self.tasks.append(value)
        elif letter == "v":
            self.variables.update(variables(value))
        elif letter == "W":
            self.add_attributes(value)
        else:
            self.options[letter] = value

    def forget_size_for(self, other: Request) -> None:
        """`nodes` and `procs` add up. Any other way to state the size stands alone."""
        if other.tasks or "select" in other.resources:
            replaced = ["nodes", "procs", "select"]
        elif other.resources.keys() & {"nodes", "procs"}:
            replaced = ["select"]
        else:
            return
        self.tasks.clear()
        for key in replaced:
            self.resources.pop(key, None)

    def add_resources(self, text: str) -> None:
        for item in re.findall(r"""(?:"[^"]*"|'[^']*'|[^,])+""", text):
            # PBS Pro also joins resources with a colon, as in ncpus=4:mem=1gb. A chunk has its own.
            is_whole = re.match(r"""["'\s]*(nodes|select|place)\b""", item.lower())
            for each in re.split(
                ":(?=walltime=)" if is_whole else r":(?=[a-z_]+=)", re.sub("[\"']", "", item)
            ):
                key, _, value = each.partition("=")
                self.add_resource(key, value)

    def add_resource(self, key: str, value: str) -> None:
        key, value = key.strip().lower(), value.strip()
        # Elsewhere, # starts a comment that lacks its space.
        value = value if key == "nodes" else value.partition("#")[0]
        if key == "depend":
            self.dependencies += value.strip(",").split(",")
        elif key:
            self.resources[key] = value

    def add_attributes(self, text: str) -> None:
        for item in re.split(r",\s*(?=\w+=)", re.sub("[\"']", "", text).strip(", ")):
            stated = re.fullmatch(r"(\w+)\s*=\s*(.*)", item, re.DOTALL)
            key, value = (stated[1].lower(), stated[2]) if stated else ("x", item)
            if key == "x":
                for extension in value.split(";"):
                    name, *rest = re.split("[:=]", extension, maxsplit=1)
                    self.add_resource(name, "".join(rest))
            elif key == "depend":
                self.add_resource(key, value)
            elif key in ATTRIBUTE_LETTERS:
                self.options[ATTRIBUTE_LETTERS[key]] = value
            else:
                self.attributes[key] = value


def variables(text: str) -> dict[str, str]:
    """Parses A,B=1,C='2,3'. A name alone takes its present value."""
    found: dict[str, str] = {}
    last = ""
    for item in re.findall(r"""\s*\w+=(?:"[^"]*"|'[^']*')(?=,|$)|(?:\\,|[^,])+""", text):
        name, is_set, value = item.replace("\\,", ",").lstrip().partition("=")
        if re.fullmatch(r"[A-Za-z_][\w.-]*", name):
            found[name] = unwrapped(value) if is_set else os.environ.get(name, "")
            last = name if is_set else ""
        elif last:
            found[last] += f",{item}"
        elif name:
            raise Refused(f'-v: "{name}" is not the name of a variable')
    return found


def unwrapped(text: str) -> str:
    return text[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", text) else text


def parse(
    words: list[str], letters: str = LETTERS, command: str = "qsub"
) -> tuple[list[tuple[str, str]], list[str]]:
    """The options by their letters, and the other words."""
    try:
        found, rest = getopt.gnu_getopt(words, letters)
    except getopt.GetoptError as error:
        raise Refused(f"{error}; `{command} --help` lists the options") from None
    return [(flag[1], value) for flag, value in found], rest


def directive_words(text: str) -> list[str]:
    """With their quotes, which in -v and -l protect a comma."""
    words: list[str] = []
    in_list = False
    while (text := text.lstrip()) and not text.startswith("#"):
        if not (match := re.match(WORD, text)):
            raise Refused(f"a quotation is not closed: {text}")
        word, text = re.sub("^[\u2010-\u2015\u2212](?=[A-Za-z])", "-", match[0]), text[match.end() :]
        if word.startswith("-"):
            in_list = word[1:2] in ("l", "L", "v", "W")
            words.append(word)
        elif not in_list or re.fullmatch("-.", words[-1]):
            words.append(word)
        elif words[-1].endswith((",", "=", ":")) or word.startswith((",", "=", ":", "+")):
            words[-1] += word
        elif re.match(r"\w+=", word):
            words[-1] += f",{word}"
        elif words[-1][-1].isdecimal() and re.match(r"[kmgt]b\b", word.lower()):
            words[-1] += word
        else:
            in_list = False
            words.append(word)
    return words


def directives(script: str, prefix: str, request: Request) -> Iterator[tuple[int, str]]:
    lines, has_begun = enumerate(map(str.strip, script.split("\n")), start=1), False
    for number, line in lines:
        if not re.match(rf"{re.escape(prefix)}(?!(?<=\w)\w)", line):
            has_begun = has_begun or not (line == "" or line.startswith(("#", ":")))
        elif has_begun:
            request.pass_over(f"line {number}, with any later directive,", "PBS reads none after a command")
            return
        else:
            while line.endswith("\\"):
                line = line[:-1] + next(lines, (0, ""))[1].removeprefix(prefix)
            yield number, line.removeprefix(prefix).translate(TYPESET)


def read_request(script: str, typed: list[tuple[str, str]]) -> Request:
    request = Request()
    prefix = dict(typed).get("C", os.environ.get("PBS_DPREFIX", "#PBS"))
    for number, text in directives(script, prefix, request) if prefix else ():
        with about(f"line {number}"):
            if "\0" in text:
                raise Refused("it has a null byte; save the script again as plain text")
            # Words alone are a remark that happens to begin like a directive.
            has_option = re.search("(^|\\s)[-\u2010-\u2015\u2212]-?[A-Za-z]", text.partition("#")[0])
            found, rest = parse(directive_words(text)) if has_option else ([], text.partition("#")[0].split())
            for letter, value in found:
                request.add(letter, unwrapped(value) if letter in "lvW" else "".join(shlex.split(value)))
        if rest:
            request.pass_over(f'line {number}: "{" ".join(rest)}"', "it is not an option")
    if prefix != "#SBATCH" and re.search(r"^#SBATCH\b", script, re.MULTILINE):
        request.pass_over("each #SBATCH line", "only sbatch reads them")
    command_line = Request()
    for letter, value in typed:
        command_line.add(letter, value)
    request.forget_size_for(command_line)
    for letter, value in typed:
        request.add(letter, value)
    return request


def read_script(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16") if is_wide else data.decode("utf-8-sig", "surrogateescape")
    if "\0" in text.partition("\n")[0]:
        raise Refused("the script is not text; to run a program, use `qsub -- PROGRAM`")
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")

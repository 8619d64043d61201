"""The `motley` program: Invoke, with one command a call and usage errors as exit 2."""

import inspect
import sys
from importlib.metadata import version

from invoke.collection import Collection
from invoke.context import Context
from invoke.exceptions import Exit, ParseError
from invoke.parser import Parser
from invoke.program import Program

from motley.commands import (
    adopting,
    benchmarks,
    bundling,
    changing,
    cluster,
    completion,
    daily,
    describe,
    discover,
    lab,
    machines,
    recovery,
    secrets,
    software,
    testing,
    usage,
)
from motley.commands.common import BAD_INPUT, reader_left
from motley.model.errors import nearest
from motley.model.file_errors import described

INTERRUPTED = 130

namespace = Collection(
    describe.init,
    adopting.import_slurm,
    describe.check,
    describe.show,
    describe.diagram,
    describe.render,
    describe.schema,
    describe.docs,
    discover.discover,
    discover.gpu_check,
    machines.provision,
    machines.power,
    changing.plan,
    changing.apply,
    changing.roll,
    changing.replace,
    recovery.backup,
    recovery.restore,
    recovery.rotate,
    cluster.verify,
    cluster.status,
    daily.why,
    daily.execute,
    daily.drain,
    daily.resume,
    daily.maintenance,
    daily.history,
    daily.console,
    usage.usage,
    benchmarks.tune,
    benchmarks.report,
    bundling.bundle,
    adopting.eject,
    completion.completion,
    testing.run_tests,
    lab=Collection(lab.up, lab.down, lab.shell),
    software=Collection(software.build, software.list_software, software.lock, software.prune),
    bench=Collection(benchmarks.hpl, benchmarks.app, benchmarks.list_benchmarks, benchmarks.read),
    secret=Collection(secrets.set_secret, secrets.show_secret),
)


class Motley(Program):
    def run(self, argv: list[str] | None = None, exit: bool = True) -> None:  # noqa: A002
        try:
            self.create_config()
            self.normalize_argv(argv)
            self._dispatch(self.argv[1:])
            sys.stdout.flush()
        except Exit as end:
            if end.message:
                print(end.message, file=sys.stderr)
            sys.exit(end.code)
        except BrokenPipeError:
            sys.exit(reader_left().code)
        except OSError as error:
            print(f"standard output: {described(error)}", file=sys.stderr)
            sys.exit(reader_left().code)
        except KeyboardInterrupt:
            print("Interrupted. It is safe to run the command again.", file=sys.stderr)
            sys.exit(INTERRUPTED)

    def _dispatch(self, words: list[str]) -> None:
        name, *options = words or ["--help"]
        if name in ("--version", "-V") and not options:
            print(f"motley {version('motley-hpc')}")
        elif name == completion.FLAG:
            print(*completion.candidates(namespace, options), sep="\n")
        elif name in ("--help", "-h", "--list", "help"):
            self._help(options[0] if options else None)
        elif {"--help", "-h"} & set(options):
            self._help(name)
        else:
            self._run_command(name, options)

    def _parser(self, name: str) -> Parser:
        """It knows this command alone, so no word can be taken for a second one or for a flag of Invoke's."""
        contexts = {context.name: context for context in namespace.to_contexts()}
        if name not in contexts:
            meant = nearest(name, namespace.task_names)
            hint = f'did you mean "{meant}"?' if meant else "`motley --help` lists them"
            raise Exit(f'no command "{name}"; {hint}', BAD_INPUT)
        return Parser(initial=contexts[name])

    def _run_command(self, name: str, options: list[str]) -> None:
        parser = self._parser(name)
        # As in `power on`.
        if parser.initial and "action" in parser.initial.args and options and not options[0].startswith("-"):
            options = ["--action", *options]
        try:
            parsed = parser.parse_argv(options)
        except ParseError as error:
            raise Exit(f"{name}: {error} See `motley {name} --help`.", BAD_INPUT) from None
        if "--" in options:
            raise Exit(f"{name}: nothing may follow `--`. See `motley {name} --help`.", BAD_INPUT)
        namespace[name](Context(self.config), **parsed[0].as_kwargs)

    def _help(self, name: str | None) -> None:
        rows: list[tuple[str, str | None]]
        if name is None:
            print("Usage: motley COMMAND [OPTIONS]\n\nCommands:\n")
            summaries = {each: inspect.getdoc(namespace[each]) or "" for each in namespace.task_names}
            rows = [(each, text.split("\n")[0]) for each, text in summaries.items()]
        else:
            context = self._parser(name).initial
            assert context is not None
            print(f"Usage: motley {name} [OPTIONS]\n\n{inspect.getdoc(namespace[name])}\n")
            rows = context.help_tuples()
        if rows:
            self.print_columns(rows)


def main() -> None:
    Motley().run()

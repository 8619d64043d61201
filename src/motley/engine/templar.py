"""A Templar that remembers its results. Ansible compiles each expression anew, for every host."""

import functools
import re
from collections import ChainMap, defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar, is_trusted_as_template

from motley.engine.inputs import ALWAYS, words_in

# Hosts of one type come one after another, so few results need be kept.
REMEMBERED = 8
# By expression, or by role: the values that it has read, and what it gave.
Results = defaultdict[Any, deque[tuple[dict[str, Any], Any]]]
ONE_VARIABLE = re.compile(r"\{\{ (\w+) \}\}")
UNKNOWN = object()


def no_results() -> Results:
    return defaultdict(lambda: deque(maxlen=REMEMBERED))


class CachingTemplar(Templar):
    """It evaluates every variable that an expression names, so no lookup of these may have an effect."""

    def __init__(self, loader: DataLoader, variables: Any, results: Results) -> None:
        self._values: dict[str, Any] = {}
        self._raw, self._results, self._data_loader = variables, results, loader
        super().__init__(loader, ChainMap(self._values, variables))
        self._tried: set[str] = set()

    def copy_with_new_env(self, *, available_variables: Any = None, **_: Any) -> Templar:
        return CachingTemplar(self._data_loader, available_variables, self._results)

    def evaluate_conditional(self, conditional: str | bool) -> bool:
        evaluate = functools.partial(super().evaluate_conditional, conditional)
        return bool(self._remembered(f"{{{{ {conditional} }}}}", "when", evaluate))

    def template(self, variable: Any, *_: Any, **options: Any) -> Any:
        evaluate = functools.partial(super().template, variable, **options)
        if options and isinstance(variable, str):
            return self._remembered(variable, str(options), evaluate)
        if options:
            return evaluate()
        return found[0] if (found := self._evaluated(variable)) else evaluate()

    def _evaluated(self, value: Any) -> list[Any]:
        """In a list, which is empty for `omit`."""
        if isinstance(value, Mapping):
            return [{key: new for key, each in value.items() for new in self._evaluated(each)}]
        if isinstance(value, list):
            return [[new for each in value for new in self._evaluated(each)]]
        evaluate = functools.partial(super().template, [value])
        if isinstance(value, str) and is_trusted_as_template(value) and self.is_possibly_template(value):
            if (match := ONE_VARIABLE.fullmatch(value)) and self._value(match[1]) is not UNKNOWN:
                return [self._values[match[1]]]
            return list(self._remembered(value, "", evaluate))
        return [value] if isinstance(value, str | int | None) else list(evaluate())

    def _remembered(self, text: str, how: str, evaluate: Callable[[], Any]) -> Any:
        names, is_open_ended = words_in(text)
        read = {name: self._value(name) for name in (*ALWAYS, *names) if name in self._raw}
        if is_open_ended or any(each is UNKNOWN for each in read.values()):
            return evaluate()
        for known, result in self._results[text, how]:
            if _are_same(known, read):
                return result
        self._results[text, how].appendleft((read, result := evaluate()))
        return result

    def _value(self, name: str) -> Any:
        """UNKNOWN if it fails or names itself. Ansible then evaluates it, should it be needed."""
        if name not in self._tried and name in self._raw and name not in ("vars", "hostvars"):
            self._tried.add(name)
            with suppress(AnsibleError, IndexError):
                raw = self._raw[name]
                self._values[name] = raw if name in ("groups", *ALWAYS) else self._evaluated(raw)[0]
        return self._values.get(name, UNKNOWN)


def _are_same(one: Any, other: Any) -> bool:
    """They print alike too, which 1 and True, or two orders of one mapping, do not."""
    if one is other or one != other:
        return one is other
    if isinstance(one, Mapping):
        return all(map(_are_same, one.items(), other.items()))
    return all(map(_are_same, one, other)) if isinstance(one, list | tuple) else str(one) == str(other)

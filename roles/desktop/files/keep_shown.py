"""Restores the windows when all are minimised. Openbox cannot keep an application from minimising itself."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_long, c_ulong, c_void_p

PROPERTY_CHANGES, ICONIC, MOST_VALUES = 1 << 22, 3, 1024
# A window may be gone by the time that it is asked about.
IGNORE = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda display, error: 0)


class Display:
    def __init__(self) -> None:
        self._x = x = ctypes.CDLL("libX11.so.6")
        x.XOpenDisplay.restype, x.XDefaultRootWindow.restype, x.XInternAtom.restype = (
            c_void_p,
            c_ulong,
            c_ulong,
        )
        x.XSetErrorHandler(IGNORE)
        self._display = c_void_p(x.XOpenDisplay(None))
        if not self._display:
            raise SystemExit("The display cannot be opened.")
        self.root: int = x.XDefaultRootWindow(self._display)

    def watch(self, window: int, name: bytes) -> list[int]:
        """Returns the numbers in a window's property. A change to any property of the window ends `wait`."""
        self._x.XSelectInput(self._display, c_ulong(window), c_long(PROPERTY_CHANGES))
        atom = c_ulong(self._x.XInternAtom(self._display, c_char_p(name), False))
        count, values = c_ulong(), POINTER(c_ulong)()
        question = (c_ulong(window), atom, c_long(0), c_long(MOST_VALUES), False, c_ulong(0))
        answer = map(byref, (c_ulong(), c_int(), count, c_ulong(), values))
        self._x.XGetWindowProperty(self._display, *question, *answer)
        found = [values[place] for place in range(count.value)]
        self._x.XFree(values)
        return found

    def restore(self, window: int) -> None:
        self._x.XMapWindow(self._display, c_ulong(window))

    def wait(self) -> None:
        self._x.XNextEvent(self._display, (c_long * 24)())


def main() -> None:
    display = Display()
    while True:
        windows = display.watch(display.root, b"_NET_CLIENT_LIST")
        if all(display.watch(window, b"WM_STATE")[:1] == [ICONIC] for window in windows):
            for window in windows:
                display.restore(window)
        display.wait()


if __name__ == "__main__":
    main()

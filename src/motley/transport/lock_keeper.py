"""Runs a command, and feeds it lines while a given process lives. Arguments: that process, the command.

After SIGUSR1, that process is interrupted if the command ends first.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

if __name__ == "__main__":
    pid, vital = int(sys.argv[1]), list[bool]()
    signal.signal(signal.SIGUSR1, lambda *_: vital.append(True))
    session = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, bufsize=0)
    assert session.stdin
    with suppress(ProcessLookupError):
        with suppress(BrokenPipeError):
            while session.poll() is None:
                os.kill(pid, 0)
                session.stdin.write(b"\n")
                time.sleep(0.5)
        if vital:
            os.kill(pid, signal.SIGINT)

"""motley-app's command line. Waiting jobs have it in their scripts, so its options must stay."""

import argparse
import os


def main() -> int:
    parser = argparse.ArgumentParser("motley-app", description="Runs a web application in a job.")
    parser.add_argument("--page", default="", help="the page to open first")
    parser.add_argument("--full-path", action="store_true", help="it serves below $MOTLEY_APP_PATH")
    parser.add_argument("--idle", type=int, default=0, metavar="SECONDS", help="end it after so long unused")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--connect", action="store_true", help="carry the portal's connections to it")
    what.add_argument("command", nargs="?", help="a shell command that listens on $MOTLEY_APP_SOCKET")
    given = parser.parse_args()
    if "SLURM_JOB_ID" not in os.environ:
        parser.error("it runs only in a job")
    if given.connect:
        import asyncio

        from .connecting import connect

        asyncio.run(connect())
        return 0
    from .running import run

    return run(given.command, given.page, given.full_path, given.idle)

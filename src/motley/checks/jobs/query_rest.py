"""Prints each version that slurmrestd offers at its socket, with the status of a ping in it."""

import http.client
import re
import socket
import subprocess
import sys

token = subprocess.check_output(["scontrol", "token", "lifespan=120"], text=True).strip().partition("=")[2]


def get(path: str) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("localhost", timeout=60)
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(sys.argv[1])
    connection.request("GET", path, headers={"X-SLURM-USER-NAME": "root", "X-SLURM-USER-TOKEN": token})
    return connection.getresponse()


for version in sorted({*re.findall(r"/slurm\\?/(v[\d.]+)\\?/ping", get("/openapi/v3").read().decode())}):
    print(version, get(f"/slurm/{version}/ping").status)

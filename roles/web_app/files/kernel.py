# Managed by Motley. Changes made here are lost.
"""Starts ipykernel without the TCP ports that every user of the node could reach."""

import os
import sys
from unittest import mock

# The debugger's port runs anyone's code, and asks for no password.
sys.modules["debugpy"] = None  # type: ignore[assignment]
FOLDER = os.path.dirname(os.path.abspath(__file__))
if sys.path[0] == FOLDER:
    del sys.path[0]

import zmq  # noqa: E402
from ipykernel import iostream, kernelapp  # noqa: E402

# Forked children send their output here.
PIPE = f"ipc://{FOLDER}/pipe-{os.getpid()}"
listen = iostream.IOPubThread._setup_pipe_in


def listen_in_folder(thread: iostream.IOPubThread) -> None:
    with mock.patch.object(zmq.Socket, "bind_to_random_port", lambda socket, _: socket.bind(PIPE)):
        listen(thread)


def connect_in_folder(_: iostream.IOPubThread) -> "tuple[zmq.Context, zmq.Socket]":
    socket = (context := zmq.Context()).socket(zmq.PUSH)
    socket.linger = 3000
    socket.connect(PIPE)
    return context, socket


iostream.IOPubThread._setup_pipe_in = listen_in_folder
iostream.IOPubThread._setup_pipe_out = connect_in_folder
kernelapp.launch_new_instance()

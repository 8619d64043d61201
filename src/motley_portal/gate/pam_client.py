"""A program that runs PAM once, and relays its conversation as lines of JSON.

It reads [service, name, address, whether to authenticate], writes [style, text] for each of PAM's messages,
and reads the answer to each prompt. It exits with 0 if PAM accepts. It calls libpam itself, because
python-pam gives every prompt the one password, and cannot check an account alone.
"""

from __future__ import annotations

import json
import os
import traceback
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_int,
    c_size_t,
    c_void_p,
    cast,
    sizeof,
)
from typing import Any

# From security/_pam_types.h.
PROMPT_ECHO_OFF, PROMPT_ECHO_ON = 1, 2
SUCCESS, CONV_ERR = 0, 19
DISALLOW_NULL_AUTHTOK = 1
RHOST = 4


class Message(Structure):
    _fields_ = (("style", c_int), ("text", c_char_p))


class Response(Structure):
    _fields_ = (("text", c_void_p), ("code", c_int))


Callback = CFUNCTYPE(c_int, c_int, POINTER(POINTER(Message)), POINTER(POINTER(Response)), c_void_p)


class Conv(Structure):
    _fields_ = (("callback", Callback), ("data", c_void_p))


def main() -> int:
    # A module may use the standard streams itself.
    answers, messages = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    libc, libpam = CDLL(None), CDLL("libpam.so.0")
    libc.calloc.restype = libc.strdup.restype = c_void_p

    def converse(count: int, asked: Any, answered: Any, data: object) -> int:
        try:
            # PAM frees these.
            responses = cast(libc.calloc(c_size_t(count), c_size_t(sizeof(Response))), POINTER(Response))
            for index in range(count):
                style, text = asked[index][0].style, asked[index][0].text or b""
                print(json.dumps([style, text.decode(errors="replace")]), file=messages, flush=True)
                if style in (PROMPT_ECHO_OFF, PROMPT_ECHO_ON):
                    answer = json.loads(answers.readline())
                    responses[index].text = libc.strdup(answer.encode(errors="replace"))
            if answered:
                answered[0] = responses
        except BaseException:
            # ctypes would swallow it, and tell PAM that all went well.
            traceback.print_exc()
            os._exit(CONV_ERR)
        return SUCCESS

    service, name, address, authenticates = json.loads(answers.readline())
    handle, conv = c_void_p(), Conv(Callback(converse), None)
    status: int = libpam.pam_start(
        service.encode(), name.encode(errors="replace"), byref(conv), byref(handle)
    )
    if status != SUCCESS:
        return status
    # Without it, pam_access takes the sign-in for one at the console.
    status = libpam.pam_set_item(handle, RHOST, address.encode(errors="replace"))
    if status == SUCCESS and authenticates:
        status = libpam.pam_authenticate(handle, DISALLOW_NULL_AUTHTOK)
    if status == SUCCESS:
        status = libpam.pam_acct_mgmt(handle, 0)
    libpam.pam_end(handle, status)
    return int(status)


if __name__ == "__main__":
    raise SystemExit(0 if main() == SUCCESS else 1)

"""Bounds the messages that wait in the cookie for the next page.

A browser drops a cookie of over 4 KiB, and nginx answers 502 when a reply's headers outgrow its buffer.
"""

import json

from flask import Response, session

# As JSON. The cookie holds that in base64, beside the session.
ROOM = 1600
LONGEST = 1000
LEFT_OUT = ("problem", "There were more messages than can be shown.")


def bound(response: Response) -> Response:
    """Problems are kept first, and of each kind the newest."""
    waiting = [tuple(each) for each in session.get("_flashes", ())]
    if not waiting:
        return response
    short = [(kind, _shortened(text)) for kind, text in waiting if (kind, text) != LEFT_OUT]
    kept, room = [], ROOM
    for at in sorted(range(len(short)), key=lambda at: (short[at][0] != "problem", -at)):
        # Flask tags each pair.
        if (room := room - len(json.dumps({" t": short[at]}))) >= 0:
            kept.append(at)
    bounded = [short[at] for at in sorted(kept)] + [LEFT_OUT] * (len(kept) < len(waiting))
    if bounded != waiting:
        session["_flashes"] = bounded
    return response


def _shortened(message: object) -> str:
    """It loses its middle, as a path comes first and the reason last."""
    whole = text = str(message).encode(errors="replace").decode()
    half = LONGEST // 2
    while len(json.dumps(text)) > LONGEST:
        half = half * 9 // 10
        text = f"{whole[:half]} … {whole[-half:]}"
    return text

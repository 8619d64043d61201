"""Messages that wait for the next page, in Flask's real cookie."""

import random

import flask
import pytest

from motley_portal.web import notices


def after_flashing(messages, times=1):
    app = flask.Flask(__name__)
    app.secret_key = "key"
    app.after_request(notices.bound)
    app.add_url_rule("/act", "act", lambda: str([flask.flash(text, kind) for kind, text in messages]))
    app.add_url_rule("/", "page", lambda: {"all": flask.get_flashed_messages(with_categories=True)})
    client = app.test_client()
    for _ in range(times):
        assert len(client.get("/act").headers["Set-Cookie"]) < 2600
    return [tuple(each) for each in client.get("/").json["all"]]


def test_few_messages_are_unchanged():
    messages = [("done", "One."), ("problem", "Two.")]
    assert after_flashing(messages) == messages


@pytest.mark.parametrize("times", [1, 20])
def test_problem_outlasts_many_messages(times):
    chance, problem = random.Random(1), ("problem", "It failed.")
    done = [("done", chance.randbytes(20).hex()) for _ in range(1000)]
    shown = after_flashing([problem, *done], times)
    assert (shown[0], shown[-1], shown.count(notices.LEFT_OUT)) == (problem, notices.LEFT_OUT, 1)


def test_long_message_keeps_both_its_ends():
    middle = "".join(map(chr, random.Random(1).choices(range(0x10000, 0x20000), k=9000)))
    [(_, text)] = after_flashing([("problem", f"/home/\udce9{middle}: It is read-only.")])
    assert text.startswith("/home/?")
    assert text.endswith(": It is read-only.")

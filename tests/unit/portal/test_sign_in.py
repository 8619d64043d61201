"""The gate's sessions, its count of tries, and its side of a conversation with PAM."""

import pwd

import pytest

from gate import CODE, PASSWORD, Host
from motley.waiting import wait_until
from motley_portal.errors import Forbidden, SignedOut, TooManyTries
from motley_portal.gate import conversation, passwords, sessions, tries


@pytest.fixture
def host(tmp_path, monkeypatch):
    return Host(tmp_path, monkeypatch)


def started(host):
    return sessions.Sessions(host.folder / "sessions.json", host.now)


@pytest.fixture
def door(host):
    return passwords.Passwords(started(host), tries.Tries(host.now))


def holds(store, token):
    try:
        return store.holder(token).pw_name
    except SignedOut:
        return None


def test_session_outlives_a_restart_and_ends_with_time_sign_out_or_its_account(host):
    store = started(host)
    tokens = [store.open(pwd.getpwnam(name)) for name in ("alice", "alice", "bob")]
    store.sign_out(tokens[0])
    host.uids["bob"] = 2009
    assert [holds(started(host), token) for token in (*tokens, "")] == [None, "alice", None, None]
    host.time = sessions.SESSION_SECONDS
    assert not holds(started(host), tokens[1])


def test_file_is_private_opens_nothing_and_may_be_damaged(host):
    token, file = started(host).open(pwd.getpwnam("alice")), host.folder / "sessions.json"
    assert file.stat().st_mode & 0o777 == 0o600
    assert token not in file.read_text()
    assert not holds(started(host), file.read_text().split('"')[1])
    for damaged in ("", "[]", '{"a": {}}'):
        file.write_text(damaged)
        assert not holds(started(host), token)


def test_one_user_keeps_only_their_latest_sessions(host, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_FOR_USER", 2)
    store = started(host)
    tokens = [store.open(pwd.getpwnam(name)) for name in ("bob", "alice", "alice", "alice")]
    assert [holds(store, token) for token in tokens] == ["bob", None, "alice", "alice"]


@pytest.mark.parametrize("is_used", [True, False])
@pytest.mark.parametrize(
    "lock",
    [
        lambda host: (host.folder / "2001").touch(),
        lambda host: host.shadow_of_alice("!$y$hash"),
        lambda host: host.shadow_of_alice("$y$hash", expires_on="1"),
        lambda host: setattr(host, "shell", "/usr/sbin/nologin"),
    ],
)
def test_lock_ends_a_session_for_good(host, lock, is_used):
    store = started(host)
    token = store.open(pwd.getpwnam("alice"))
    lock(host)
    assert not (holds(store, token) if is_used else store.sweep())
    (host.folder / "2001").unlink(missing_ok=True)
    host.shadow_of_alice("$y$hash")
    host.shell = "/bin/sh"
    assert (holds(store, token), holds(started(host), token)) == (None, None)


def test_account_that_pam_accepts_with_a_locked_local_password_keeps_its_session(host, door):
    host.shadow_of_alice("!*")
    token = door.begin("alice", "right", "a")["token"]
    assert holds(started(host), token) == "alice"


@pytest.mark.parametrize("name", ["root", "slurm", "nobody", "alice\0", "bob"])
def test_pam_never_gets_the_password_of_one_who_may_not_sign_in(host, door, name):
    (host.folder / "2002").touch()
    with pytest.raises(SignedOut, match="do not match"):
        door.begin(name, "right", "a")
    assert len(host.told_to_pam()) == 1
    assert "right" not in host.told_to_pam()


@pytest.mark.parametrize(("name", "password"), [("root", "right"), ("alice", "")])
def test_some_never_sign_in_whatever_pam_says(host, door, name, password):
    host.pam_asks()
    with pytest.raises(SignedOut):
        door.begin(name, password, "a")


def test_passwords_can_be_off(host, door):
    host.sign_in["passwords"] = False
    with pytest.raises(Forbidden):
        door.begin("alice", "right", "a")


def test_wrong_tries_shut_out_that_address_for_a_while_and_not_the_user(host, door):
    for name in ["alice"] * 3 + ["ALICE"] * 2:
        with pytest.raises(SignedOut):
            door.begin(name, "wrong", "a")
    with pytest.raises(TooManyTries):
        door.begin("alice", "right", "a")
    assert door.begin("alice", "right", "b")["token"]
    assert door.begin("bob", "right", "a")["token"]
    host.time = tries.TRY_SECONDS + 1
    assert door.begin("alice", "right", "a")["token"]


@pytest.mark.parametrize(
    "spread", [[(f"u{n}", "a") for n in range(30)], [("alice", f"x{n}") for n in range(100)]]
)
def test_tries_spread_over_names_or_addresses_are_limited_too(spread):
    counter = tries.Tries()
    for name, address in spread:
        counter.count(name, address)
    with pytest.raises(TooManyTries):
        counter.count("alice", "a")


@pytest.mark.parametrize("text", ["LDAP Password: ", "Password for alice@EXAMPLE.ORG: ", "First Factor: "])
def test_password_answers_its_other_prompts_too(host, door, text):
    host.pam_asks(PASSWORD, [1, text, "right"], [4, "It expires in 3 days.", ""])
    assert door.begin("alice", "right", "a")["messages"] == ["It expires in 3 days."]


@pytest.mark.parametrize("asked", [CODE, [1, "New password: ", "123456"], [2, "Password: ", "123456"]])
def test_any_other_prompt_goes_to_the_user_and_is_answered_once(host, door, asked):
    host.pam_asks([4, "Look at your phone.", ""], asked, PASSWORD)
    step = door.begin("alice", "right", "a")
    assert step["prompt"] == {"text": asked[1].strip(), "is_secret": asked[0] == 1}
    assert step["messages"] == ["Look at your phone."]
    assert door.answer(step["attempt"], "123456", "a")["name"] == "alice"
    assert host.told_to_pam() == ["123456", "right"]
    with pytest.raises(SignedOut, match="Start again"):
        door.answer(step["attempt"], "123456", "a")


def keep_answering(door):
    step = door.begin("alice", "right", "a")
    while True:
        step = door.answer(step["attempt"], "0", "a")


def test_module_that_asks_again_gives_no_more_tries(host, door):
    host.pam_asks(PASSWORD, *[CODE] * 9)
    with pytest.raises(TooManyTries):
        keep_answering(door)
    assert host.told_to_pam().count("0") == tries.MOST_FOR_BOTH


def test_prompts_are_limited(host, door):
    host.pam_asks(*([2, f"Question {n}?", "0"] for n in range(20)))
    with pytest.raises(SignedOut):
        keep_answering(door)
    assert len(host.told_to_pam()) == conversation.MOST_PROMPTS


def test_waiting_conversations_are_limited_in_number_and_time(host, door, monkeypatch):
    host.pam_asks(CODE)
    monkeypatch.setattr(passwords, "MOST_WAITING", 2)
    first, second, _ = (door.begin("alice", "right", "a")["attempt"] for _ in range(3))
    with pytest.raises(SignedOut, match="Start again"):
        door.answer(first, "123456", "a")
    assert door.answer(second, "123456", "a")["token"]
    monkeypatch.setattr(conversation, "MOST_SECONDS", 0.2)
    late = conversation.Conversation("alice", "127.0.0.1")
    wait_until(lambda: late.is_over, "the conversation to be ended")
    assert not late.is_accepted


def test_session_outlives_an_outage_of_the_directory(host):
    token = (store := started(host)).open(pwd.getpwnam("alice"))
    uid = host.uids.pop("alice")
    store.sweep()
    assert not holds(store, token)
    host.uids["alice"] = uid
    assert holds(store, token) == "alice"

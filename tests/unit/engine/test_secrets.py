import io
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from motley.applying.rekeying import Rekeying
from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SecretStore
from motley.model.errors import BadInput, Failure
from motley.transport.connection import Connection, RemoteError
from sites import TINY, load, write


@pytest.fixture
def store(tmp_path):
    return SecretStore(tmp_path / "site/secrets", tmp_path / "outside/password")


def test_first_use_makes_one_encrypted_key_and_a_private_password(store):
    with ThreadPoolExecutor(8) as pool:
        (key,) = set(pool.map(store.obtain, ["munge_key"] * 8))
    assert len(key) == 128
    assert (store.folder / "munge_key").read_text().startswith("$ANSIBLE_VAULT;1.1;AES256")
    assert store.password_file.stat().st_mode & 0o777 == 0o600


def test_two_sites_share_no_key_or_password(store, tmp_path):
    other = SecretStore(tmp_path / "other", tmp_path / "other-password")
    assert store.obtain("munge_key") != other.obtain("munge_key")
    assert store.password_file.read_text() != other.password_file.read_text()


@pytest.mark.parametrize(("password", "told"), [("wrong", "does not open"), (None, "is missing")])
def test_without_the_right_password_nothing_is_replaced(store, password, told):
    store.obtain("munge_key")
    sealed = (store.folder / "munge_key").read_bytes()
    store.password_file.write_text(password) if password else store.password_file.unlink()
    for attempt in (store.ensure_password, lambda: store.write("ldap_bind_password", b"x")):
        with pytest.raises(BadInput, match=told):
            attempt()
    assert (store.folder / "munge_key").read_bytes() == sealed
    assert store.password_file.exists() == bool(password)


def test_password_of_another_system_is_never_made_up(store):
    with pytest.raises(BadInput, match=r"secret\.set"):
        store.obtain("ldap_bind_password")


def test_password_is_one_line_and_a_key_is_kept_byte_for_byte(store):
    store.write("ldap_bind_password", b"pass word\r\n")
    store.write("munge_key", b"\xff" * 32 + b"\n")
    assert (store.read("ldap_bind_password"), store.read("munge_key")) == (b"pass word", b"\xff" * 32 + b"\n")
    with pytest.raises(BadInput, match="one line"):
        store.write("ldap_bind_password", b"a\nldap_uri = elsewhere")


def test_list_of_bmc_passwords_is_not_overwritten_by_a_slip(tmp_path, motley):
    status, _, err = motley("secret.set", "--site", tmp_path, "--name", "bmc_passwords")
    assert (status, 'did you mean "bmc_password"' in err) == (2, True)


def test_list_of_only_commas_does_not_mean_every_secret(motley):
    status, _, err = motley("rotate", "--site", "campus", "--only", ",")
    assert (status, "--only is empty" in err) == (2, True)


def test_failed_second_try_at_a_rotation_resumes_no_job(tmp_path, monkeypatch):
    steps = []

    def run_module(host, module, arguments, check_mode=False):
        if check_mode:
            return {"is_paused": bool(steps)}
        steps.append(arguments["step"])
        if arguments["step"] == "settle":
            raise RemoteError("a job is stuck")
        return {"jobs": 1}

    monkeypatch.setattr(Connection, "run_module", run_module)
    site = load(tmp_path, TINY.replace("example: true", ""))
    for _ in range(2):
        with pytest.raises(Failure, match="stuck"):
            Rekeying(Evaluator(site), print).replace()
    assert [step for step, _ in itertools.groupby(steps)] == ["pause", "settle", "resume", "pause", "settle"]


def test_secret_is_stored_before_the_hardware_is_known(motley, tmp_path, monkeypatch):
    write(tmp_path, TINY.replace("    memory: 192G\n", ""))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"made up\n")))
    assert motley("check", "--site", tmp_path)[0] == 2
    assert motley("secret.set", "--site", tmp_path, "--name", "bmc_password")[0] == 0
    assert (tmp_path / "secrets/bmc_password").exists()

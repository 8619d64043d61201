"""Network boot and power on the stand-ins for real BMCs."""

import base64
import subprocess

import pytest
from werkzeug import Response

import boards
from ansible_collections.motley.hpc.plugins.module_utils.host import Run
from ansible_collections.motley.hpc.plugins.module_utils.provisioning import bmc
from ansible_collections.motley.hpc.plugins.modules import power
from boards import ENABLED, MODE, PASSWORD, TARGET, Board, answer, error

BOARDS = [each for each in vars(boards).values() if isinstance(each, type) and issubclass(each, Board)]
IDLE = {ENABLED: "Disabled", TARGET: "None", MODE: "UEFI"}


class Clock:
    """Time passes only by sleeping. Ten times as much as asked, so that a wait in vain is short."""

    now = 1.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += 10 * seconds


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return boards.prepare(tmp_path_factory.mktemp("boards"))


@pytest.fixture
def drive(certificate, monkeypatch):
    """Gives the message, which is empty if all went well."""
    monkeypatch.setattr(bmc, "time", Clock())

    def run(board, action="netboot", check_mode=False, shows=certificate, **more):
        with boards.serving(board, shows) as port:
            settings = {"protocol": "redfish", "address": "127.0.0.1", "port": port, "system": None}
            settings |= {"user": "admin", "password": PASSWORD, "certificate": certificate.read_text()}
            settings |= {"verify": True, "stagger": 0, "firmware": None} | more
            found = power.ensure(Run(check_mode), {"action": action, "bmcs": {"node1": settings}})
        return found["hosts"]["node1"]["message"]

    return run


def writes(board):
    return [each.json for each in board.requests if each.method != "GET"]


@pytest.mark.parametrize("kind", BOARDS)
def test_running_machine_boots_from_the_network_once(drive, kind):
    board = kind()
    assert (drive(board), drive(board, "cycle")) == ("", "")
    assert board.boots == [("Pxe", "UEFI"), ("Hdd", "UEFI")]


@pytest.mark.parametrize(
    ("kind", "firmware"),
    [
        *((each, None) for each in (boards.Idrac9, boards.Idrac10, boards.Ilo, boards.WantsMode)),
        *((each, "bios") for each in (boards.Supermicro, boards.AmiFutureState, boards.Ibmc)),
    ],
)
def test_legacy_machine_stays_so(drive, kind, firmware):
    board = kind("Off", "Legacy")
    assert (drive(board, firmware=firmware), board.boots) == ("", [("Pxe", "Legacy")])
    assert "UEFI" not in str(writes(board))


@pytest.mark.parametrize("kind", [boards.Supermicro, boards.AmiFutureState])
def test_legacy_that_may_be_an_unset_flag_is_not_believed(drive, kind):
    board = kind("On", "Legacy")
    assert ("set `install.firmware`" in drive(board), writes(board)) == (True, [])
    assert (drive(board, firmware="uefi"), board.boots) == ("", [("Pxe", "UEFI")])


@pytest.mark.parametrize(
    ("kind", "mode", "firmware"),
    [(boards.Idrac9, "Legacy", "uefi"), (boards.Ibmc, "UEFI", "bios"), (boards.Supermicro, "UEFI", "bios")],
)
def test_firmware_that_the_bmc_contradicts_changes_nothing(drive, kind, mode, firmware):
    board = kind("On", mode)
    assert f"shows the boot mode {mode}, and `install.firmware` is" in drive(board, firmware=firmware)
    assert writes(board) == []


def test_mode_that_is_wanted_and_not_shown_is_not_guessed(drive):
    class Blank(boards.WantsMode):
        def show(self):
            return super().show() | {"Boot": self.boot | {MODE: None}}

    board = Blank("On", "Legacy")
    assert ("set `install.firmware`" in drive(board), board.switches) == (True, [])
    assert (drive(board, firmware="bios"), board.boots) == ("", [("Pxe", "Legacy")])


def test_board_without_a_mode_boots_although_the_site_states_one(drive):
    board = boards.SupermicroX10()
    assert (drive(board, firmware="uefi"), board.boots) == ("", [("Pxe", "UEFI")])


class Forgetful(Board):
    def write(self, boot):
        return Response(status=204)


class ForEver(Board):
    def write(self, boot):
        return super().write(boot | ({ENABLED: "Continuous"} if boot.get(ENABLED) == "Once" else {}))


class OnlyLegacy(Board):
    def write(self, boot):
        return super().write(boot | ({MODE: "Legacy"} if boot.get(TARGET) == "Pxe" else {}))


class HalfTaken(Board):
    def write(self, boot):
        self.store({TARGET: boot[TARGET]})
        return error(400, "IDRAC.1.6.SYS444", "It depends on other attributes.")


class FailingTask(boards.Task):
    def finish(self):
        return answer({"TaskState": "Exception", "Messages": [{"Message": "The system is locked down."}]})


class Operator(Board):
    def write(self, boot):
        return error(403, "Base.1.12.InsufficientPrivilege")


class StaleSystem(boards.AmiFutureState):
    def show(self):
        return super().show() | {"Boot": {ENABLED: "Once", TARGET: "Pxe", MODE: "UEFI"}}

    def write_settings(self, boot):
        return Response(status=204)


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (Forgetful, "accepts it, and then shows Disabled, None, UEFI"),
        (ForEver, "then shows Continuous, Pxe"),
        (OnlyLegacy, "then shows Once, Pxe, Legacy"),
        (HalfTaken, "400: IDRAC.1.6.SYS444 It depends on other attributes"),
        (FailingTask, "task failed: The system is locked down"),
        (Operator, "403: Base.1.12.InsufficientPrivilege"),
        (StaleSystem, "then shows Disabled, None, UEFI"),
    ],
)
def test_override_that_goes_wrong_is_taken_back_and_the_machine_runs_on(drive, kind, said):
    board = kind()
    assert said in drive(board)
    assert (board.switches, board.boot) == ([], IDLE)


def test_standing_override_is_replaced_by_a_single_one_or_else_put_back(drive):
    for kind, target in ((Board, "Pxe"), (boards.Supermicro, "Hdd")):
        board = kind()
        board.store({ENABLED: "Continuous", TARGET: target})
        assert (drive(board), board.boots, board.boot) == ("", [("Pxe", "UEFI")], IDLE)
    board = ForEver()
    board.store(before := {ENABLED: "Continuous", TARGET: "Hdd", MODE: "UEFI"})
    assert (bool(drive(board)), board.boot) == (True, before)


def test_override_that_cannot_be_taken_back_is_reported(drive):
    class Stuck(Board):
        def write(self, boot):
            return super().write({ENABLED: "Continuous", TARGET: "Pxe"})

    board = Stuck()
    assert ("may still be set to boot from the network" in drive(board), board.switches) == (True, [])


def test_override_of_an_earlier_run_is_used_where_the_bmc_takes_no_second(drive):
    board = Operator()
    board.store({ENABLED: "Once", TARGET: "Pxe"})
    assert (drive(board), board.boots) == ("", [("Pxe", "UEFI")])


@pytest.mark.parametrize("kind", [boards.Idrac10, boards.Ilo, boards.Supermicro, boards.AmiFutureState])
def test_machine_that_does_not_start_keeps_no_override(drive, kind):
    class Dead(kind):
        def reset(self, kind):
            return Response(status=204) if kind == "On" else super().reset(kind)

    board = Dead()
    assert drive(board) == "it is not on after 120 s; it was switched off"
    assert (board.boot, getattr(board, "has_job", False)) == (IDLE, False)


def test_bmc_that_stays_busy_ends_the_wait(drive):
    class Locked(Board):
        def write(self, boot):
            return error(400, "Oem.1.0.Locked", "Not allowed during POST.")

    board = Locked()
    assert drive(board).endswith("Not allowed during POST; it was switched off")
    assert board.switches == ["ForceOff"]


def test_machine_that_went_off_by_itself_meanwhile_is_no_fault(drive):
    class Halting(boards.Idrac9):
        def reset(self, kind):
            super().reset("ForceOff")
            return super().reset(kind)

    assert drive(Halting(), "off") == ""


def test_check_mode_only_reads(drive):
    board = Board()
    assert (drive(board, check_mode=True), writes(board)) == ("", [])


def test_one_of_several_machines_must_be_named(drive):
    class Chassis(Board):
        def route(self, request):
            if request.path == boards.SYSTEMS:
                return answer({"Members": [{"@odata.id": f"{boards.SYSTEMS}/{each}/"} for each in "21"]})
            return self.read() if request.path.endswith("/2/") else super().route(request)

    board = Chassis()
    assert (drive(board), writes(board)) == ("the BMC has the systems 2, 1; name one as `bmc.system`", [])
    assert (drive(board, system="1"), board.boots) == ("", [("Pxe", "UEFI")])


def test_certificate_is_trusted_by_itself_or_by_a_plain_ca_and_only_for_its_name(drive, tmp_path):
    for request in (
        "-keyout ca-key -out ca -subj /CN=ca",
        "-keyout key -out signed -subj /CN=bmc -CA ca -CAkey ca-key -addext subjectAltName=IP:127.0.0.1",
        "-key key -out misnamed -subj /CN=bmc -CA ca -CAkey ca-key -addext subjectAltName=DNS:other",
    ):
        words = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *request.split()]
        subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    board, ca, signed = Board(), tmp_path / "ca", tmp_path / "signed"
    assert "not trusted" in drive(board, "status", shows=signed)
    assert "mismatch" in drive(board, "status", shows=tmp_path / "misnamed", certificate=ca.read_text())
    assert board.requests == []
    for trusted in (ca, signed):
        assert drive(board, "status", shows=signed, certificate=trusted.read_text()) == ""


def test_wrong_password_is_tried_once(drive):
    board = Board()
    assert (drive(board, password="wrong"), len(board.requests)) == (bmc.BAD_LOGIN, 1)


def test_password_follows_no_link_or_redirect_to_another_server(drive, certificate):
    class Pointing(boards.Task):
        def route(self, request):
            if request.path == boards.SYSTEMS:
                return Response(status=307, headers={"Location": f"{elsewhere}{boards.SYSTEMS}/"})
            response = super().route(request)
            response.data = response.data.replace(b'"/redfish', f'"{elsewhere}/redfish'.encode())
            response.location = response.location and elsewhere + response.location
            return response

    other, board = Board(), Pointing()
    with boards.serving(other, certificate) as port:
        elsewhere = f"https://127.0.0.1:{port}"
        assert (drive(board), board.boots, other.requests) == ("", [("Pxe", "UEFI")], [])


@pytest.mark.parametrize(
    "page",
    [
        lambda said: error(400, "Base.1.0.GeneralError", said),
        lambda said: answer({"error": said}, 400),
        lambda said: Response(f"<html>\x1b[2J{said}", 400),
    ],
)
def test_error_that_quotes_the_login_shows_no_password(drive, page):
    login = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()

    class Echo(Board):
        def write(self, boot):
            return page(f"bad request of {PASSWORD} with {login}")

    message = drive(Echo())
    assert ("bad request of *** with ***" in message, message.isprintable()) == (True, True)


def test_web_page_in_place_of_redfish_is_reported(drive):
    class Page(Board):
        def route(self, request):
            return Response("<html>Log in</html>")

    assert "not Redfish" in drive(Page(), "status")

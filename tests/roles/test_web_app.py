"""Python's own HTTP server is the application. A variable stands in for the job."""

from motley.waiting import wait_until

SERVE = (
    "import http.server as h, os, socketserver as s;"
    's.UnixStreamServer(os.environ["MOTLEY_APP_SOCKET"], h.BaseHTTPRequestHandler).serve_forever()'
)


def test_application_gets_a_socket_that_only_its_owner_reaches(host, alice):
    ports = host.check_output("ss -Hlnt")
    alice(
        f"echo '{SERVE}' >serve.py; SLURM_JOB_ID=7 setsid motley-app --page=a 'python3 serve.py' >log 2>&1 &"
    )
    connect = "sleep 1 | SLURM_JOB_ID=7 motley-app --connect | cat"
    wait_until(lambda: '"page": "a"' in alice(connect).stdout, "the application to listen")
    socket = host.check_output("echo /tmp/motley-app-7-*/socket")
    assert "Permission denied" in host.run(f"runuser -u nobody -- stat {socket}").stderr
    assert host.check_output("ss -Hlnt") == ports


def test_terminal_has_job_control(alice):
    assert "m" in alice("""script -qec "motley-terminal -ic 'echo \\$-'" /dev/null""").stdout.split()[-1]

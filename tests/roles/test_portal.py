"""A user signs in through the real nginx and PAM, and sees her job in the real Slurm."""

import re

import pytest

URL = "https://127.0.0.1"
# The sign-in page's script would make this up.
BROWSER_KEY = "a" * 64
CURL = f"curl -sk -b /tmp/cookies -c /tmp/cookies -e {URL}/ -H 'X-Motley-Key: {BROWSER_KEY}'"


@pytest.fixture(scope="module", autouse=True)
def password(host, install, alice):
    install("curl")
    host.check_output("echo alice:right | chpasswd")


def sign_in(host, password):
    """Gives the HTTP status."""
    token = re.search(r'name="csrf_token" value="([^"]+)"', host.check_output(f"{CURL} {URL}/sign-in"))[1]
    form = f"name=alice&password={password}&browser_key={BROWSER_KEY}&csrf_token={token}"
    return host.check_output(f"{CURL} -o /dev/null -w '%{{http_code}}' -d '{form}' {URL}/sign-in")


def test_user_sees_her_job_only_with_her_password(host, alice):
    assert alice("sbatch --job-name=seen-in-the-portal --wrap 'sleep 300'").succeeded
    assert sign_in(host, "wrong").startswith("4")
    assert "seen-in-the-portal" not in host.check_output(f"{CURL} {URL}/")
    assert sign_in(host, "right") == "303"
    assert "seen-in-the-portal" in host.check_output(f"{CURL} {URL}/")

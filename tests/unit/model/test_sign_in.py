"""How a site lets users sign in to the portal."""

import pytest

from motley.bundling.wants import wants_of
from motley.derive.portal import portal_table
from motley.engine.evaluate import Evaluator
from sites import diagnostics, load, tiny_with

WITH_PORTAL = tiny_with("groups: {login: {hosts: login1, roles: [login, portal]}}")
WITH_OIDC = tiny_with(
    "portal: {sign_in: {oidc: {issuer: 'https://id.example.org/realms/hpc', client_id: 1234}}}", WITH_PORTAL
)


def changed(change):
    return tiny_with(f"portal: {{sign_in: {change}}}", WITH_OIDC)


def test_line_of_pam_stays_whole_and_the_ca_is_found_in_the_site(tmp_path):
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\n")
    line = "auth [success=ok default=die] pam_duo.so groups=a,b"
    table = portal_table(load(tmp_path, changed(f"{{pam_after: '{line}', oidc: {{ca_file: ca.pem}}}}")))
    assert table["sign_in"]["pam_after"] == [line]
    assert table["sign_in"]["oidc"]["ca_file"] == str(tmp_path / "ca.pem")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("{pam_after: pam_oath.so}", "line of PAM"),
        ("{pam_after: session required pam_limits.so}", "line of PAM"),
        ("{pam_after: 'auth required pam_oath.so \\'}", "line of PAM"),
        ("{oidc: {issuer: 'http://id.example.org'}}", "HTTPS"),
        ("{oidc: {issuer: 'https://id.example.org/.well-known/openid-configuration'}}", "not an issuer"),
        ("{oidc: {claim: email}}", "add `domain`"),
        ("{oidc: {domain: '@example.org'}}", "without @"),
        ("{pam_after: 'auth [success=1 default=ignore] pam_succeed_if.so uid = 1'}", "skips more lines"),
        ("{oidc: {scopes: profile}}", "add openid"),
        ("{oidc: {ca_file: none.pem}}", "no file"),
        ("{oidc: {ca_file: cluster.yml}}", "holds no certificate"),
        ("{oidc: {client_secret: hunter2}}", "secret.set"),
    ],
)
def test_error_is_named(tmp_path, change, expected):
    said = " ".join(map(str, diagnostics(tmp_path, changed(change))))
    assert expected in said
    assert "hunter2" not in said


def test_some_way_must_be_left(tmp_path):
    (error,) = diagnostics(tmp_path, tiny_with("portal: {sign_in: {passwords: false}}", WITH_PORTAL))
    assert "nobody could sign in" in str(error)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("{passwords: false, pam_after: auth required pam_oath.so}", "no effect without passwords"),
        ("{pam_before: auth sufficient pam_oath.so}", "needs no password"),
        ("{pam_after: auth required pam_oath.so}", "add libpam-oath"),
    ],
)
def test_unwise_line_gets_a_warning(tmp_path, change, expected):
    assert expected in " ".join(map(str, load(tmp_path, changed(change)).warnings))


@pytest.mark.parametrize(
    ("text", "is_needed"), [(WITH_OIDC, True), (WITH_PORTAL, False)], ids=["oidc", "none"]
)
def test_bundle_has_authlib_only_for_a_provider_and_needs_no_secret(tmp_path, text, is_needed):
    site = load(tmp_path, text)
    wants = wants_of(site, Evaluator(site)).packages.values()
    assert any("python3-authlib" in want.packages for each in wants for want in each) == is_needed

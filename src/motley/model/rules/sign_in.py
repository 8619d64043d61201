"""How users sign in to the portal."""

import re

from motley.model.errors import Errors
from motley.model.keys.sign_in import Oidc
from motley.model.rules.site_files import check_is_public, text_in_site
from motley.model.site import Site

AT = ("portal", "sign_in")
OIDC = (*AT, "oidc")


def check(site: Site, errors: Errors) -> None:
    sign_in = site.description.portal.sign_in
    if errors.is_damaged(*AT):
        return
    if sign_in.oidc:
        _check_oidc(site, sign_in.oidc, errors)
    elif not sign_in.passwords:
        errors.add((*AT, "passwords"), "nobody could sign in", "add `oidc`, or remove this")
    for key, lines in (("pam_before", sign_in.pam_before), ("pam_after", sign_in.pam_after)):
        if not sign_in.passwords and any(line.lstrip("-").startswith("auth") for line in lines):
            hint = "have the provider ask for the second factor"
            errors.warn((*AT, key), "auth lines have no effect without passwords", hint)
        for index, line in enumerate(lines):
            if key == "pam_before" and re.match(r"-?auth +(sufficient|\[[^]]*success=done)", line):
                problem = "whoever passes this line needs no password"
                errors.warn((*AT, key, index), problem, "for a second factor, write `required`")


def _check_oidc(site: Site, oidc: Oidc, errors: Errors) -> None:
    if "openid" not in oidc.scopes:
        errors.add((*OIDC, "scopes"), "the provider would send no ID token", "add openid")
    if oidc.claim == "email" and not oidc.domain:
        errors.add((*OIDC, "claim"), "an address is not an account's name", "add `domain`")
    if oidc.ca_file and (text := text_in_site(site, oidc.ca_file, (*OIDC, "ca_file"), errors)) is not None:
        check_is_public(text, (*OIDC, "ca_file"), errors)
        if "-----BEGIN CERTIFICATE-----" not in text:
            errors.add((*OIDC, "ca_file"), f"{oidc.ca_file} holds no certificate", "save it as PEM")

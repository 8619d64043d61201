"""Mail and alerts."""

from motley.model.errors import Errors, suggest
from motley.model.site import Site
from motley.model.systems import RELEASES


def check(site: Site, errors: Errors) -> None:
    mail, alerts = site.description.mail, site.description.alerts
    if mail and mail.user and not mail.uses_tls:
        errors.add(("mail", "tls"), "the password would cross the network unencrypted", "remove `tls: false`")
    if mail and mail.relay.port == 465 and not mail.uses_tls:
        errors.add(("mail", "tls"), "port 465 speaks only TLS", "remove `tls: false`, or use port 25")
    if not alerts or errors.is_damaged("alerts"):
        return
    if not alerts.managed:
        for key in alerts.model_fields_set - {"managed"}:
            errors.add(("alerts", key), "has no effect with `managed: false`", "remove it")
        return
    if not (alerts.mail or alerts.webhook):
        errors.add(("alerts",), "they would go nowhere", "give `mail` or `webhook`, or set `managed: false`")
    if alerts.mail and not mail and not errors.is_damaged("mail"):
        hint = "add `mail: {relay: HOST, domain: DOMAIN}` at the top level"
        errors.add(("alerts", "mail"), "there is no server to send it through", hint)
    if not errors.is_damaged("groups"):
        _check_hosts(site, alerts.host, errors)


def _check_hosts(site: Site, stated: str | None, errors: Errors) -> None:
    at, host = ("alerts", "host"), site.alerts_host
    if not host:
        errors.add(
            at,
            f'no host "{stated}"' if stated else "no host is in service",
            suggest(stated or "", site.hosts),
        )
    elif not host.profile.group.managed:
        errors.add(at, f"{host.name} is not managed", "name a host that Motley sets up")
    elif not site.alerts_watcher:
        errors.warn(at, f"no other host can report that {host.name} has died", "watch it from outside")
    for each in filter(None, (host, site.alerts_watcher)):
        if "prometheus" in RELEASES[each.profile.os].lacks:
            problem = f"{each.profile.os} on {each.name} has no package of Prometheus and Alertmanager"
            errors.add(at, problem, "set `managed: false`, and run them elsewhere")

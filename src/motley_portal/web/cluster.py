"""The nodes and what else is shared; and the pages of operators and admins."""

from collections import Counter, defaultdict

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from motley_portal.errors import Forbidden, Missing, Refused
from motley_portal.slurm import cluster
from motley_portal.slurm.budgets import budgets_of
from motley_portal.slurm.rights import admits, everyone, shares
from motley_portal.web.common import Page, is_hidden, viewer, viewers_rights

pages = Blueprint("cluster", __name__)


@pages.get("/cluster")
def overview() -> ResponseReturnValue:
    nodes, by_arch = _visible_nodes().values(), defaultdict(list)
    for node in nodes:
        by_arch[node.arch or "other"].append(node)
    return render_template(
        "cluster.html",
        by_arch=by_arch,
        conditions=Counter(node.condition for node in nodes),
        gpus=sum((node.gpus for node in nodes), Counter[str]()),
        used_gpus=sum((node.used_gpus for node in nodes), Counter[str]()),
        licences=cluster.licences.get(),
        budgets=budgets_of(viewers_rights().accounts),
        shares=[each for each in shares.latest([]) if each.user == viewer().name],
    )


@pages.get("/nodes/<name>")
def node(name: str) -> ResponseReturnValue:
    return render_template("node.html", node=_find(name), rights=viewers_rights())


@pages.post("/nodes/<name>/<any(drain, resume):act>")
def change(name: str, act: str) -> ResponseReturnValue:
    reason = " ".join(request.form.get("reason", "").split())[:200] if act == "drain" else None
    try:
        if reason == "":
            raise Refused("Say why, for whoever finds the node drained.")
        viewer().set_node(_find(name).name, reason)
        flash(f"{name} takes {'no new jobs' if reason else 'jobs again'}.", "done")
    except (Forbidden, Missing):
        raise
    except Refused as refusal:
        flash(str(refusal), "problem")
    cluster.nodes.invalidate()
    return redirect(url_for("cluster.node", name=name), 303)


@pages.get("/access")
def access() -> ResponseReturnValue:
    people, partitions = everyone.get(), cluster.partitions.get()
    if not viewers_rights().is_admin:
        raise Forbidden("This page is for Slurm's administrators.")
    text = request.args.get("search", "").strip()
    found = [
        (rights, each)
        for _, rights in sorted(people.items())
        for each in rights.associations
        if text in each.user or text in each.account
    ]
    return render_template("access.html", page=Page.of(found), partitions=partitions, admits=admits)


def _visible_nodes() -> dict[str, cluster.Node]:
    nodes = cluster.nodes.get()
    return {} if is_hidden("nodes") else nodes


def _find(name: str) -> cluster.Node:
    if not (found := _visible_nodes().get(name)):
        raise Missing(f"There is no node {name}.")
    return found

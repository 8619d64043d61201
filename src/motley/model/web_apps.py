"""The portal's ready web applications, merged with the site's own entries."""

from motley.model.keys.portal import App, Portal

JUPYTER = 'jupyterlab-exec python3 "$MOTLEY_APP_FOLDER/jupyter/server.py"'
# Without its proxy, which would show the pages of any port of the node, whoever serves them.
CODE_SERVER = (
    "VSCODE_CLI=1 XDG_RUNTIME_DIR=$MOTLEY_APP_FOLDER code-server-exec sh -c "
    "'SHELL=$(command -v motley-terminal) exec code-server --auth none --disable-proxy --disable-telemetry "
    "--disable-update-check --extensions-dir ~/.local/share/code-server/extensions "
    '--socket "$MOTLEY_APP_SOCKET" --session-socket "$MOTLEY_APP_FOLDER/session"\''
)
READY = {
    "jupyterlab": App(
        title="JupyterLab",
        command=f"{JUPYTER} jupyterlab",
        modules=("jupyterlab",),
        page="lab",
        full_path=True,
    ),
    "terminal": App(
        title="Terminal",
        command=f"{JUPYTER} notebook",
        modules=("jupyterlab",),
        page="terminals/1",
        full_path=True,
    ),
    "code-server": App(title="code-server", command=CODE_SERVER, modules=("code-server",)),
}


def web_apps(portal: Portal) -> dict[str, App]:
    """An entry with a command of its own takes nothing from the ready one of its name."""
    return {
        name: READY[name].model_copy(update={key: getattr(app, key) for key in app.model_fields_set})
        if name in READY and not app.command
        else app
        for name, app in portal.apps.items()
    }

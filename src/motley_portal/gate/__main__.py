import logging
import threading

from motley_portal.gate.server import Gate
from motley_portal.gate.sessions import Sessions
from motley_portal.stored import state_file

logging.basicConfig(format="%(message)s", level=logging.INFO)
sessions = Sessions(state_file("sessions.json"))
threading.Thread(target=sessions.watch_accounts, daemon=True).start()
Gate(sessions).serve_forever()

"""Requests to a Redfish service: the login, ETags, tasks, and what its errors mean."""

from __future__ import annotations

import base64
import http.client
import json
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ..host import HostError
from .bmc import BAD_LOGIN, RESPONSE_SECONDS, Busy, Unreachable, retry

LARGEST_RESPONSE = 2**20
# An iDRAC that is not ready asks for 30 s.
READ_SECONDS = 45
TASK_SECONDS = 30
# Python has a name for it from 3.10 on.
PARTIAL_CHAIN = 0x80000
# Some BMCs report a temporary refusal with the status of a permanent one.
NOT_NOW = re.compile(
    r"(?i:during|in) ?(?i:system)? ?POST\b|InvalidOperationForSystemState|SYS518|ResourceInStandby"
    r"|ResourceInUse|ServiceTemporarilyUnavailable"
)


class Refused(HostError):
    """The BMC does not take this request, and may take another form of it."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def body(self) -> dict[str, Any]:
        """Empty if the body is not a JSON object."""
        with suppress(ValueError):
            if isinstance(found := json.loads(self.text), dict):
                return found
        return {}

    @property
    def messages(self) -> str:
        error = self.body.get("error", self.body)
        with suppress(AttributeError, TypeError):
            details = error.get("@Message.ExtendedInfo") or error.get("Messages") or ()
            found = [each.get(key) for each in details for key in ("MessageId", "Message")]
            found = found or [error.get("code"), error.get("message")]
            return " ".join(filter(None, found)) or self.text
        return self.text


class Client:
    def __init__(self, bmc: dict[str, Any]) -> None:
        self._address, self._port, self._password = bmc["address"], bmc["port"] or 443, bmc["password"]
        self._login = base64.b64encode(f"{bmc['user']}:{bmc['password']}".encode()).decode()
        self._tls = ssl.create_default_context(cadata=bmc["certificate"] or None)
        # The defaults differ by Python's release: 3.13 refuses many a BMC's certificate for its form.
        self._tls.verify_flags = ssl.VerifyFlags(
            self._tls.verify_flags & ~ssl.VERIFY_X509_STRICT | PARTIAL_CHAIN
        )
        if not bmc["verify"]:
            self._tls.check_hostname, self._tls.verify_mode = False, ssl.CERT_NONE

    def get(self, url: str) -> dict[str, Any]:
        response = self._read(url)
        if not response.body:
            why = (
                f"the answer for {urlsplit(url).path} is not Redfish; an older BMC needs `bmc.protocol: ipmi`"
            )
            raise Refused(why, response.status)
        return response.body

    def post(self, url: str, body: object) -> None:
        self._request("POST", url, body)

    def patch(self, url: str, body: object) -> bool:
        """False if the BMC has made it a task that has not ended, like one for the next boot."""
        # The second round is for a resource that changed after it was read.
        for tag in (tag for _ in range(2) for tag in self._tags(url)):
            try:
                response = self._request("PATCH", url, body, tag)
            except Refused as error:
                if error.status not in (412, 428) and "Precondition" not in str(error):
                    raise
                refusal = error
            else:
                task = response.headers.get("Location") if response.status == http.client.ACCEPTED else None
                return self._has_ended(task) if task else True
        raise refusal

    def _tags(self, url: str) -> list[str]:
        """Each form of If-Match that some BMC insists on. An empty one stands for no header."""
        given: list[str] = []
        # A settings resource need not exist before it is written.
        with suppress(Refused):
            response = self._read(url)
            given = [tag for tag in (response.headers.get("ETag"), response.body.get("@odata.etag")) if tag]
        strong = [tag.removeprefix("W/") for tag in given]
        return list(dict.fromkeys([*given, *strong, *(tag.strip('"') for tag in strong), "", "*"]))

    def _has_ended(self, task: str) -> bool:
        def look() -> None:
            try:
                response = self._request("GET", task)
            except Refused as refusal:
                # A BMC may forget a task once it has ended.
                if refusal.status in (http.client.NOT_FOUND, http.client.GONE):
                    return
                raise
            state = response.body.get("TaskState")
            if state in ("Exception", "Killed", "Cancelled") or response.body.get("TaskStatus") == "Critical":
                raise Refused(f"the BMC's task failed: {self._printable(response.messages)}", response.status)
            if state != "Completed" and (state or response.status == http.client.ACCEPTED):
                raise Busy

        try:
            retry(look, TASK_SECONDS, Busy)
        except Busy:
            return False
        return True

    def _read(self, url: str) -> Response:
        return retry(lambda: self._request("GET", url), READ_SECONDS, Busy)

    def _request(self, method: str, url: str, body: object = None, tag: str = "") -> Response:
        response = self._send(method, url, body, tag)
        if 300 < response.status < 400:
            response = self._send(method, response.headers.get("Location", ""), body, tag)
        status = response.status
        if status < 300:
            return response
        # Not `Refused`: the caller would try again, which could lock the account.
        if status == http.client.UNAUTHORIZED:
            raise HostError(BAD_LOGIN)
        message = f"the BMC answers {method} with {status}: {self._printable(response.messages)}"
        is_temporary = status in (429, 502, 503, 504) or (method, status) in (("GET", 500), ("POST", 409))
        raise Busy(message) if is_temporary or NOT_NOW.search(message) else Refused(message, status)

    def _send(self, method: str, url: str, body: object, tag: str) -> Response:
        """Uses only the URL's path, so the password goes to no other host."""
        headers = {"Authorization": f"Basic {self._login}", "Accept": "application/json"}
        headers |= {"Content-Type": "application/json"} if body else {}
        headers |= {"If-Match": tag} if tag else {}
        connection = http.client.HTTPSConnection(
            self._address, self._port, timeout=RESPONSE_SECONDS, context=self._tls
        )
        try:
            connection.request(method, urlsplit(url).path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            text = response.read(LARGEST_RESPONSE).decode("utf-8-sig", "replace")
            return Response(response.status, response.headers, text)
        except ssl.SSLCertVerificationError as error:
            hint = "give `bmc.ca_file`, or set `bmc.verify: false`"
            raise HostError(f"its certificate is not trusted ({error.verify_message}); {hint}") from None
        except (OSError, http.client.HTTPException) as error:
            why = self._printable(str(error))
            raise Unreachable(f"{self._address}:{self._port} does not answer: {why}") from None
        finally:
            connection.close()

    def _printable(self, text: str) -> str:
        """An error page may quote the request."""
        for secret in filter(None, (self._login, json.dumps(self._password)[1:-1], self._password)):
            text = text.replace(secret, "***")
        return "".join(filter(str.isprintable, " ".join(text.split())))[:400]

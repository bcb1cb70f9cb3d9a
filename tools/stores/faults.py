"""What the proxy can do to a request, and what it records of one."""

from __future__ import annotations

import json
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

Service = Literal["s3", "azure", "hdfs"]


class Fault(Enum):
    # The store does not get the whole request.
    RESET = auto()
    RESET_MID_UPLOAD = auto()
    STALL = auto()
    INSTEAD_409 = auto()
    INSTEAD_500 = auto()
    INSTEAD_503 = auto()
    # The store acts, and the client is not told so.
    DROP_REPLY = auto()
    CUT_BODY = auto()
    STALL_REPLY = auto()
    AFTER_409 = auto()
    AFTER_500 = auto()
    AFTER_503 = auto()
    # The client is cut off at once, and the store gets the request at Proxy.deliver_late().
    LATE = auto()


@dataclass(frozen=True)
class Rule:
    """Of the requests whose `METHOD target` has a match, spares `skip` and then strikes `times`."""

    fault: Fault
    pattern: str = ""
    skip: int = 0
    times: int | None = 1
    chance: float = 1


@dataclass(frozen=True)
class Plan:
    rules: tuple[Rule, ...] = ()
    latency_seconds: float = 0
    strip_headers: tuple[str, ...] = ()
    seed: int = 0


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # Names are in lower case.
    sent_bytes: int
    fault: Fault | None = None
    status: int | None = None  # The store's own, if it answered.
    received_bytes: int = 0

    def __str__(self) -> str:
        return f"{self.method} {self.target}"


_CODES = {
    "s3": {409: "ConditionalRequestConflict", 500: "InternalError", 503: "SlowDown"},
    "azure": {409: "PendingCopyOperation", 500: "InternalError", 503: "ServerBusy"},
    "hdfs": {
        409: "java.io.IOException",
        500: "java.lang.RuntimeException",
        503: "org.apache.hadoop.ipc.RetriableException",
    },
}


def error_reply(service: Service, status: int) -> tuple[dict[str, str], bytes]:
    """The headers and the body of an error, in the service's own form."""
    code, message = _CODES[service][status], "The proxy made this up."
    if service == "hdfs":
        error = {"exception": code.rpartition(".")[2], "javaClassName": code, "message": message}
        return {"Content-Type": "application/json"}, json.dumps({"RemoteException": error}).encode()
    headers = {"Content-Type": "application/xml"}
    if service == "azure":
        headers["x-ms-error-code"] = code
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return headers, f'<?xml version="1.0" encoding="utf-8"?>{body}'.encode()

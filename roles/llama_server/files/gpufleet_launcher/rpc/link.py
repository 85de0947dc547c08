"""A head's control connection to one worker. While the head asks to use it, the worker keeps its process running."""

from __future__ import annotations

import json
import socket
import ssl
from dataclasses import dataclass
from typing import TypedDict

from ansible_collections.gpufleet.lab.plugins.module_utils._model.remote import RemoteCard

from .tunnel import CONTROL

# A worker that is silent for this long counts as lost.
ANSWER_SECONDS = 10


class HeadQuestion(TypedDict):
    worker: str
    variant: str
    model: str  # tells one model's cached weights from another's
    head: str  # waiting, which takes nothing; or loading or serving


@dataclass(frozen=True)
class WorkerAnswer:
    state: str  # free, starting, ready; hot, leaving, paused; or lost
    why: str


class ControlLink:
    def __init__(self, worker: RemoteCard, identity: str, model: str) -> None:
        self.worker, self._identity, self._model = worker, identity, model
        self._socket: ssl.SSLSocket | None = None
        self.address = ""  # that the worker's name has led to

    def ask(self, head: str) -> WorkerAnswer:
        question = HeadQuestion(worker=self.worker.name, variant=self.worker.variant, model=self._model, head=head)
        try:
            self._socket = self._socket or self._connect()
            self._socket.sendall(json.dumps(question).encode() + b"\n")
            with self._socket.makefile() as replies:
                reply = json.loads(replies.readline(4096))
            state, why = str(reply["state"]), str(reply["why"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            self.close()
            state, why = "lost", self._explain(error)
        return WorkerAnswer(state, f"the worker for {self.worker} {why}")

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _connect(self) -> ssl.SSLSocket:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # The authority signs for one host alone, so there is no name to compare.
        context.check_hostname = False
        context.load_verify_locations(cadata=self.worker.authority)
        context.load_cert_chain(self._identity)
        context.set_alpn_protocols([CONTROL])
        with socket.create_connection((self.worker.address, self.worker.port), ANSWER_SECONDS) as plain:
            self.address = plain.getpeername()[0]
            return context.wrap_socket(plain)

    def _explain(self, error: Exception) -> str:
        place = f"{self.worker.address}, port {self.worker.port}"
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"shows a certificate that is not accepted at {place}: {error.verify_message}"
        if isinstance(error, ssl.SSLError) and "ALERT" in (error.reason or ""):
            return f"refuses this host's certificate at {place}: {error.reason}"
        if isinstance(error, socket.timeout):
            return f"gave no answer in {ANSWER_SECONDS} s at {place}"
        if isinstance(error, OSError):
            return f"cannot be reached at {place}: {error.strerror or error}"
        return f"has closed the connection at {place}"

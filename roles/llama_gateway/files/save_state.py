"""Before a reload, note which replicas are down or draining. A new HAProxy would take them all to be ready.

save_state.py SOCKET FILE
"""

import socket
import sys
from pathlib import Path

NO_SERVERS = b"1\n"
# The columns srv_op_state and srv_check_state.
STATE, CHECKS = 5, 13


def states(path: str) -> bytes:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        try:
            connection.connect(path)
        except (FileNotFoundError, ConnectionRefusedError):
            return NO_SERVERS
        connection.sendall(b"show servers state\n")
        with connection.makefile("rb") as answer:
            return answer.read()


def own_state(line: bytes) -> bytes:
    """Save a server that tracks another as up. Only a change of the other would bring it up again."""
    fields = line.split(b" ")
    if len(fields) > CHECKS and (fields[STATE], fields[CHECKS]) == (b"0", b"0"):
        fields[STATE] = b"2"
    return b" ".join(fields)


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(b"\n".join(map(own_state, states(sys.argv[1]).split(b"\n"))))

"""Before a reload, note which replicas are down or draining. A new HAProxy would take them all to be ready.

save_state.py SOCKET FILE
"""

import socket
import sys
from pathlib import Path

NO_SERVERS = b"1\n"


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


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(states(sys.argv[1]))

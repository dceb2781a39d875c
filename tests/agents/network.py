"""A network namespace with nothing but loopback, so that a real agent can reach only the scripted model.

Run as a program, this file holds the namespace open and hands a listening socket out of it.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
# The kernel may put these tunnel stubs, all down, into every namespace.
_STUBS = ("tunl", "sit", "gre", "erspan", "ip_vti", "ip6")


class Network:
    """`prefix` runs a command inside. `listener` accepts connections to the loopback in there."""

    def __init__(self):
        root = os.geteuid() == 0
        user = [] if root else ["--user", "--map-current-user", "--keep-caps"]
        self._line, theirs = socket.socketpair()
        with theirs:
            command = ["unshare", "--net", *user, sys.executable, "-I", __file__]
            self._holder = subprocess.Popen(command, stdin=theirs, stderr=subprocess.PIPE, text=True)
        _, descriptors, _, _ = socket.recv_fds(self._line, 1, 1)
        if not descriptors:
            raise OSError(f"cannot make a network namespace: {self._holder.communicate()[1].strip()}")
        self.listener = socket.socket(fileno=descriptors[0])
        user = [] if root else ["--user", "--preserve-credentials"]
        self.prefix = ["nsenter", f"--target={self._holder.pid}", "--net", *user]

    def close(self):
        self._line.close()
        self._holder.communicate()


def _hold():
    others = [name for _, name in socket.if_nameindex() if name != "lo" and not name.startswith(_STUBS)]
    if others:
        sys.exit(f"it has more than loopback: {others}")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    line = socket.socket(fileno=0)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(line, [b"."], [listener.fileno()])
    line.recv(1)  # until the test closes its end, or dies


if __name__ == "__main__":
    _hold()

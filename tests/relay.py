"""A private socket that leads to the test's Docker engine, notes what is sent, and can be cut."""

import os
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, path):
        self.engine = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
        self.address = f"unix://{path}"
        self.sent = bytearray()
        self.open = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        os.chmod(path, 0o600)
        self.listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, engine = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
                engine.connect(self.engine)
                self.open += [client, engine]
                for ends in ((client, engine, self.sent), (engine, client, bytearray())):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target, log):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                log += chunk
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    def close(self):
        for end in (self.listener, *self.open):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

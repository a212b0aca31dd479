"""Serial ports, TCP and UDP."""

import errno
import ipaddress
import os
import socket
import sys
import termios
from select import POLLIN, poll, select
from typing import Any

import serial

from edge.links.link import Link, LinkError

_MOST_BYTES, _LARGEST_DATAGRAM = 4096, 65536
_CONNECT_S = _WRITE_S = 2.0
# Linux's option that attaches its count of dropped datagrams to each one that is read.
_SO_RXQ_OVFL = 40
# Room for some seconds of a busy network while the board is stalled, where the kernel allows it.
_UDP_BUFFER_BYTES = 1 << 20


class SerialLink(Link):
    may_die_silently = True

    def __init__(self, device: str, baud: int) -> None:
        try:
            self._port = serial.Serial(device, baud, timeout=0, write_timeout=_WRITE_S)
        except (ValueError, termios.error):
            raise LinkError(f"it cannot be set to {baud} baud") from None
        self._readable = poll()
        self._readable.register(self._port, POLLIN)

    def read(self, wait_s: float) -> bytes:
        # Not through pyserial, whose own waiting costs as much again for each sample of an IMU.
        if not self._readable.poll(1000 * wait_s):
            return b""
        try:
            if data := os.read(self._port.fileno(), _MOST_BYTES):
                return data
        except BlockingIOError:
            return b""
        raise LinkError("it was unplugged, or another program is reading it")

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def close(self) -> None:
        self._port.close()


class TcpLink(Link):
    may_die_silently = True

    def __init__(self, host: str, port: int) -> None:
        try:
            self._socket = socket.create_connection((host, port), timeout=_CONNECT_S)
        except (socket.gaierror, UnicodeError):
            raise LinkError("no such host") from None
        except TimeoutError:
            raise LinkError("no answer") from None
        # A gateway that lost power sends no goodbye.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT):
            self._socket.setsockopt(socket.IPPROTO_TCP, option, 2)

    def read(self, wait_s: float) -> bytes:
        if not select([self._socket], [], [], wait_s)[0]:
            return b""
        if data := self._socket.recv(_MOST_BYTES):
            return data
        raise LinkError("closed by the other end")

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


def _is_broadcast(host: str) -> bool:
    try:
        return ipaddress.IPv4Address(host).packed[-1] == 255
    except ValueError:
        return False


class UdpLink(Link):
    """Listens, and answers whoever spoke last."""

    def __init__(self, host: str, port: int) -> None:
        self._sender: Any = None
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        # Every listener gets a broadcast. Any other datagram goes to just one, so a port that
        # could be shared could be stolen.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, _is_broadcast(host))
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _UDP_BUFFER_BYTES)
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_RXQ_OVFL, 1)
        try:
            self._socket.bind((host, port))
        except OSError as error:
            self._socket.close()
            if error.errno == errno.EADDRINUSE:
                raise LinkError("another program is listening on this port") from None
            raise

    def read(self, wait_s: float) -> bytes:
        if not select([self._socket], [], [], wait_s)[0]:
            return b""
        data, extras, _, self._sender = self._socket.recvmsg(
            _LARGEST_DATAGRAM, socket.CMSG_SPACE(4)
        )
        for _, _, count in extras:
            self.dropped = int.from_bytes(count, sys.byteorder)
        return data

    def write(self, data: bytes) -> None:
        if self._sender:
            self._socket.sendto(data, self._sender)

    def close(self) -> None:
        self._socket.close()

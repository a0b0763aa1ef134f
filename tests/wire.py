"""A client written from docs/protocol.md alone, to say what libxlact and xlact never would."""

import contextlib
import os
import socket
import struct
import time

from harness import TIMEOUT_S

WELCOME, REFUSAL, ACK, COLUMNS, ROW, PROGRESS, NOTICE, STATUS, DONE = range(1, 10)
COMPILATION, REMARK, CLUSTERING = 3, 4, 5
PASS, REGISTRY, JIT_LEVEL, HOOK, START = range(11, 16)
PRODUCER, QUERY, STATUS_REQUEST, SYNC, VACUUM = range(3, 8)


def varint(number):
    number &= (1 << 64) - 1
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def fixed64(number, value):
    return varint(number << 3 | 1) + struct.pack("<Q", value)


def frame(message):
    return struct.pack("<I", len(message)) + message


def hello(role, request=b"", version=1, oldest=1):
    return frame(field(6, field(1, version) + field(2, oldest) + field(role, request)))


def producer(identity=1, run="wire", more=b"", process=b"", **versions):
    description = field(5, field(1, "wire") + field(2, run) + process)
    return hello(PRODUCER, fixed64(1, identity) + description + more, **versions)


def chunk(first_seq):
    return frame(field(7, field(1, first_seq)))


def scope(annotation):
    return frame(field(8, field(1, 7) + field(2, annotation)))


def event(body, message, time_s=None, more=b""):
    time_ns = time.time_ns() if time_s is None else round(time_s * 1e6) * 1000
    return frame(fixed64(1, time_ns) + field(body, message) + more)


def details(name):
    return field(2, field(1, name))


def compilation(name, count=1, **options):
    return event(COMPILATION, field(1, name) + field(2, count) + field(3, 1000), **options)


GOODBYE = frame(field(10, b""))


def parse(message):
    """The last value of each field."""
    fields, position = {}, 0

    def take(size):
        nonlocal position
        position += size
        return message[position - size : position]

    def take_varint():
        byte = take(1)[0]
        return byte & 0x7F | take_varint() << 7 if byte & 0x80 else byte

    while position < len(message):
        number, wire_type = divmod(take_varint(), 8)
        fields[number] = (
            take_varint() if wire_type == 0 else take(take_varint() if wire_type == 2 else 8)
        )
    return fields


@contextlib.contextmanager
def acting_as(uid):
    own = os.geteuid()
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(own)


class Connection(socket.socket):
    def __init__(self, daemon, data=b"", uid=None, fds=()):
        super().__init__(socket.AF_UNIX)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", TIMEOUT_S, 0))
        with acting_as(os.geteuid() if uid is None else uid):
            self.connect(str(daemon.socket))
        self.settimeout(TIMEOUT_S)
        if fds:
            data = data[socket.send_fds(self, [data], fds) :]
        if data:
            self.sendall(data)

    def take(self, size):
        data = b""
        while len(data) < size:
            more = self.recv(size - len(data))
            assert more, "the daemon hung up"
            data += more
        return data

    def reply(self):
        """Its kind, and its bytes."""
        (size,) = struct.unpack("<I", self.take(4))
        return next(iter(parse(self.take(size)).items()))

    def replies(self):
        """Up to the last, which is Done or a Refusal."""
        replies = [self.reply()]
        while replies[-1][0] not in (DONE, REFUSAL):
            replies.append(self.reply())
        self.close()
        return replies

    def refusal(self):
        kind, message = self.replies()[-1]
        assert kind == REFUSAL
        return parse(message)[2].decode()


def deliver(daemon, data, uid=None):
    connection = Connection(daemon, data, uid)
    connection.shutdown(socket.SHUT_WR)
    assert connection.replies()[-1][0] == DONE


def record(daemon, *frames, uid=None, **identity):
    """A whole process, stored by the time this returns."""
    deliver(daemon, b"".join([producer(**identity), chunk(1), *frames, GOODBYE]), uid)

"""The process behind proxy.py. It leaves `Host` as it came, so that signatures hold."""

from __future__ import annotations

import asyncio
import pickle
import random
import re
import socket
import struct
import sys
import threading
from asyncio import StreamReader, StreamWriter
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import cast

from stores.faults import Fault, Plan, Request, Service, error_reply
from stores.processes import LOOPBACK

LOOPBACK_ORIGIN = re.compile(r"http://(?:127\.0\.0\.1|localhost):(\d+)")
BUFFER_BYTES = 1 << 20
BROKEN = (OSError, asyncio.IncompleteReadError)


@dataclass
class Message:
    line: str
    headers: list[tuple[str, str]]
    body: bytes = b""

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)

    def without(self, *names: str) -> Message:
        return replace(
            self, headers=[each for each in self.headers if each[0].lower() not in names]
        )

    def with_body(self, body: bytes) -> Message:
        headers = self.without("content-length", "transfer-encoding").headers
        return Message(self.line, [*headers, ("Content-Length", str(len(body)))], body)

    def head(self) -> bytes:
        lines = [self.line, *(f"{name}: {value}" for name, value in self.headers), "", ""]
        return "\r\n".join(lines).encode("latin-1")

    def first_half(self) -> bytes:
        """Half of the body, or of the head if that is all there is."""
        head = self.head()
        return head + self.body[: len(self.body) // 2] if self.body else head[: len(head) // 2]


async def read_head(reader: StreamReader) -> Message:
    line, *lines = (await reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
    fields = (each.partition(":") for each in lines)
    return Message(line, [(name, value.strip()) for name, _, value in fields])


async def read_body(reader: StreamReader, message: Message, *, or_to_end: bool) -> Message:
    if message.header("transfer-encoding") == "chunked":
        chunks = []
        while size := int((await reader.readuntil(b"\r\n")).partition(b";")[0], 16):
            chunks.append((await reader.readexactly(size + 2))[:-2])
        while await reader.readuntil(b"\r\n") != b"\r\n":
            pass
        return message.with_body(b"".join(chunks))
    if length := message.header("content-length"):
        return replace(message, body=await reader.readexactly(int(length)))
    return message.with_body(await reader.read()) if or_to_end else message


def reset(writer: StreamWriter) -> None:
    with suppress(OSError):
        linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.transport.abort()


class Upstream:
    """A connection to the store, made when it is needed. asyncio turns Nagle's delay off."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.streams: tuple[StreamReader, StreamWriter] | None = None

    async def send(self, data: bytes) -> StreamReader:
        if self.streams is None or self.streams[0].at_eof() or self.streams[1].is_closing():
            self.close()
            self.streams = await asyncio.open_connection(LOOPBACK, self.port, limit=BUFFER_BYTES)
        self.streams[1].write(data)
        return self.streams[0]

    async def exchange(self, request: Message) -> Message:
        reader = await self.send(request.head() + request.body)
        reply = await read_head(reader)
        if not request.line.startswith("HEAD ") and reply.line.split()[1] not in ("204", "304"):
            reply = await read_body(reader, reply, or_to_end=True)
        if reply.header("connection") == "close":
            self.close()
        return reply

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()
        self.streams = None


class Relay:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.fronts: dict[int, asyncio.Server] = {}
        self.late: list[tuple[int, Message]] = []
        self.start(Plan())

    def start(self, plan: Plan) -> None:
        self.plan = plan
        self.random = random.Random(plan.seed)
        self.matches = [0] * len(plan.rules)
        self.requests: list[Request] = []

    async def follow(self, plan: Plan) -> None:
        self.start(plan)

    async def recorded(self) -> list[Request]:
        return [replace(each) for each in self.requests]

    async def deliver_late(self) -> None:
        while self.late:
            port, request = self.late.pop(0)
            upstream = Upstream(port)
            # A data node that refuses an upload hangs up in the middle of it.
            with suppress(ConnectionError):
                await upstream.exchange(request)
            upstream.close()

    async def front_of(self, origin: str) -> str:
        """The origin at which this proxy stands for another."""
        match = LOOPBACK_ORIGIN.fullmatch(origin)
        if not match:
            raise ValueError(f"{origin} is not plain HTTP on loopback")
        port = int(match[1])
        if port not in self.fronts:
            server = await asyncio.start_server(
                lambda *streams: self.serve(port, *streams),
                LOOPBACK,
                0,
                limit=BUFFER_BYTES,
                backlog=1024,
            )
            if self.fronts.setdefault(port, server) is not server:
                server.close()
        return f"http://{LOOPBACK}:{self.fronts[port].sockets[0].getsockname()[1]}"

    def choose_fault(self, request: Request) -> Fault | None:
        for index, rule in enumerate(self.plan.rules):
            if re.search(rule.pattern, str(request)) and self.random.random() < rule.chance:
                turn = self.matches[index] - rule.skip
                self.matches[index] += 1
                if turn >= 0 and (rule.times is None or turn < rule.times):
                    return rule.fault
        return None

    async def serve(self, port: int, reader: StreamReader, writer: StreamWriter) -> None:
        upstream = Upstream(port)
        try:
            while await self.relay_one(upstream, reader, writer):
                pass
        except BROKEN:
            reset(writer)
        finally:
            upstream.close()
            writer.close()

    async def relay_one(
        self, upstream: Upstream, reader: StreamReader, writer: StreamWriter
    ) -> bool:
        """Returns whether the connection goes on."""
        message = await read_head(reader)
        if message.header("expect"):
            writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        message = await read_body(reader, message, or_to_end=False)
        method, target, _ = message.line.split(" ")
        headers = {name.lower(): value for name, value in message.headers}
        request = Request(method, target, headers, len(message.body))
        fault = request.fault = self.choose_fault(request)
        self.requests.append(request)
        message = message.without("expect", *map(str.lower, self.plan.strip_headers))
        if self.plan.latency_seconds:
            await asyncio.sleep(self.plan.latency_seconds)

        match fault:
            case Fault.RESET | Fault.RESET_MID_UPLOAD | Fault.LATE:
                if fault is Fault.RESET_MID_UPLOAD:
                    await upstream.send(message.first_half())
                if fault is Fault.LATE:
                    self.late.append((upstream.port, message))
                reset(writer)
                return False
            case Fault.STALL:
                await reader.read()
                return False
            case Fault.INSTEAD_409 | Fault.INSTEAD_500 | Fault.INSTEAD_503:
                reply = self.error(fault, method)
            case _:
                reply = await self.with_own_address(await upstream.exchange(message), target)
                request.status, request.received_bytes = int(reply.line.split()[1]), len(reply.body)

        match fault:
            case Fault.DROP_REPLY:
                return False
            case Fault.CUT_BODY | Fault.STALL_REPLY:
                writer.write(reply.first_half())
                if fault is Fault.STALL_REPLY:
                    await reader.read()
                return False
            case Fault.AFTER_409 | Fault.AFTER_500 | Fault.AFTER_503:
                reply = self.error(fault, method)
        writer.write(reply.head() + reply.body)
        await writer.drain()
        return reply.header("connection") != "close"

    def error(self, fault: Fault, method: str) -> Message:
        status = HTTPStatus(int(fault.name[-3:]))
        headers, body = error_reply(self.service, status)
        reply = Message(f"HTTP/1.1 {status} {status.phrase}", [*headers.items()]).with_body(body)
        return replace(reply, body=b"") if method == "HEAD" else reply

    async def with_own_address(self, reply: Message, target: str) -> Message:
        """Makes a name node send its client to a data node by way of this proxy."""
        if self.service != "hdfs":
            return reply
        location = reply.header("location") or ""
        if origin := LOOPBACK_ORIGIN.match(location):
            reply = reply.without("location")
            front = await self.front_of(origin[0])
            reply.headers.append(("Location", front + location[origin.end() :]))
        if "noredirect=true" in target and reply.body.startswith(b'{"Location"'):
            text = reply.body.decode()
            if origin := LOOPBACK_ORIGIN.search(text):
                text = text.replace(origin[0], await self.front_of(origin[0]), 1)
                reply = reply.with_body(text.encode())
        return reply


def main() -> None:
    relay = Relay(cast(Service, sys.argv[1]))
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    with suppress(EOFError):
        while True:
            name, arguments = pickle.load(sys.stdin.buffer)
            call = asyncio.run_coroutine_threadsafe(getattr(relay, name)(*arguments), loop)
            pickle.dump(call.result(), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()

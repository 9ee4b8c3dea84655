"""A file on a web server, read as if it were local. A broken transfer goes on from where it stopped."""

import io
import socket
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException
from threading import Event
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from raytrain.messages import say

TIMEOUT_SECONDS = 60
RETRY_SECONDS = (1.0, 3.0, 9.0)  # the waits between attempts that get no further
_BLOCK_BYTES = 2**16


class TransferError(Exception):
    """Not an OSError, which zipfile would take for a damaged archive."""


class RemoteFile(io.RawIOBase):
    def __init__(self, url: str, cancelled: Event) -> None:
        self.url, self.cancelled = url, cancelled
        self.position = self.response_position = 0
        self.response: Any = None
        self.size: int | None = None
        self.serves_ranges = False
        self._read(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.serves_ranges and self.size is not None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = max(offset + (0, self.position, self.size or 0)[whence], 0)
        if position != self.position:
            self._disconnect()
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        content = b"" if self.size is not None and self.position >= self.size else self._read(len(buffer))
        buffer[: len(content)] = content
        self.position += len(content)
        return len(content)

    def close(self) -> None:
        self._disconnect()
        super().close()

    def abort(self) -> None:
        """From another thread, ends a read that is waiting for the server."""
        with (
            suppress(OSError, AttributeError, ValueError),  # it has ended by itself
            socket.fromfd(self.response.fileno(), socket.AF_INET, socket.SOCK_STREAM) as connection,
        ):
            connection.shutdown(socket.SHUT_RDWR)

    def _read(self, size: int) -> bytes:
        waits = iter(RETRY_SECONDS)
        while not self.cancelled.is_set():
            try:
                if self.response is None:
                    self._connect()
                return self._receive(size)
            except (OSError, HTTPException) as error:
                self._disconnect()
                if not self._worth_retrying(error) or (wait := next(waits, None)) is None:
                    raise TransferError(str(error)) from None
                say(f"{self.url}: {error}. Trying again in {wait:g} s.")
                self.cancelled.wait(wait)
        raise TransferError("interrupted")

    def _connect(self) -> None:
        request = Request(self.url, headers={"Range": f"bytes={self.position}-"})
        self.response = urlopen(request, timeout=TIMEOUT_SECONDS)
        self.serves_ranges = self.response.status == HTTPStatus.PARTIAL_CONTENT
        total = self.response.headers.get("Content-Range" if self.serves_ranges else "Content-Length", "")
        self.size = int(total) if (total := total.rpartition("/")[2]).isdigit() else None
        # A server that ignores the range sends again what has been read.
        self.response_position = self.position if self.serves_ranges else 0
        while (behind := self.position - self.response_position) and not self.cancelled.is_set():
            if not self._receive(min(behind, _BLOCK_BYTES)):
                break

    def _receive(self, size: int) -> bytes:
        content = self.response.read(size)
        self.response_position += len(content)
        if size and not content and self.response_position < (self.size or 0):
            raise ConnectionError(f"the transfer broke at {self.response_position:,} of {self.size:,} bytes")
        return content

    def _disconnect(self) -> None:
        if self.response is not None:
            self.response.close()
        self.response = None

    def _worth_retrying(self, error: Exception) -> bool:
        if self.cancelled.is_set():
            return False
        if isinstance(error, HTTPError):
            return error.code >= 500 or error.code in (
                HTTPStatus.REQUEST_TIMEOUT,
                HTTPStatus.TOO_MANY_REQUESTS,
            )
        if isinstance(error, URLError) and not self.position:  # offline, or a wrong address: say so at once
            return isinstance(error.reason, TimeoutError | ConnectionResetError)
        return True

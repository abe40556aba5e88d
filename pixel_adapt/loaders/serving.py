"""Running an adapter in the training process, on its device, for loader workers that must not touch that device.

A worker sends each image at its native size and waits, so the host's pipeline goes on as with any other adapter.
"""

import os
import secrets
import socket
import threading
import weakref
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError


class ServedAdapter:
    """Called like an adapter. Its copies in other processes work for as long as this one is alive."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter: Adapter | None = adapter
        self._key, self._owner = secrets.token_bytes(32), os.getpid()
        # A socket file in a folder that only this user can enter
        listener = Listener(family="AF_UNIX", backlog=128, authkey=self._key)
        self._address = listener.address
        threading.Thread(target=_accept, args=(listener, adapter), daemon=True).start()
        weakref.finalize(self, _stop, self._owner, self._address)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        if self._adapter is not None and os.getpid() == self._owner:
            return self._adapter(image, seed)
        try:
            with Client(self._address, authkey=self._key) as connection:
                connection.send((image, seed))
                result = connection.recv()
        except (OSError, EOFError) as error:
            raise InputError("The process that runs the adapter on its device has ended, or has dropped it.") from error
        if isinstance(result, Exception):
            raise result
        return result

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_adapter": None}

    def __deepcopy__(self, memo: object) -> "ServedAdapter":
        return self


def _accept(listener: Listener, adapter: Adapter) -> None:
    while os.path.exists(str(listener.address)):
        # A worker may be stopped at any point of its call.
        with suppress(OSError, EOFError, AuthenticationError):
            threading.Thread(target=_answer, args=(listener.accept(), adapter), daemon=True).start()
    with suppress(OSError):
        listener.close()


def _answer(connection: Connection, adapter: Adapter) -> None:
    with connection, suppress(OSError, EOFError):
        image, seed = connection.recv()
        try:
            result: np.ndarray | Exception = adapter(image, seed)
        except Exception as error:  # the worker raises it, where the host reports it
            result = error
        connection.send(result)


def _stop(owner: int, address: str) -> None:
    """Removes the socket file, then wakes the listener so that it notices."""
    if os.getpid() == owner:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
            waker.connect(address)
            os.unlink(address)

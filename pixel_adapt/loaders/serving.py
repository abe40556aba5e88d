"""Running an adapter in the training process, on its device, for loader workers that must not touch that device.

A worker sends each image at its native size and waits, so the host's pipeline goes on as with any other adapter.
"""

import os
import secrets
import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError


class _DeviceThread:
    """Runs every call on one thread, since cuDNN keeps its handles and tuned plans for each thread."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter, self._pool = adapter, ThreadPoolExecutor(1, "served-adapter")

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        return self._pool.submit(self._adapter, image, seed).result()


class ServedAdapter:
    """Called like an adapter. Its copies in other processes work for as long as this one is alive."""

    def __init__(self, adapter: Adapter) -> None:
        self._runner: _DeviceThread | None = _DeviceThread(adapter)
        self._key, self._owner = secrets.token_bytes(32), os.getpid()
        # A socket file in a folder that only this user can enter
        listener = Listener(family="AF_UNIX", backlog=128, authkey=self._key)
        self._address = listener.address
        threading.Thread(target=_accept, args=(listener, self._runner), daemon=True).start()
        weakref.finalize(self, _stop, self._owner, self._address)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        if self._runner is not None and os.getpid() == self._owner:
            return self._runner(image, seed)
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
        return vars(self) | {"_runner": None}

    def __deepcopy__(self, memo: object) -> "ServedAdapter":
        return self


def _accept(listener: Listener, runner: _DeviceThread) -> None:
    while os.path.exists(str(listener.address)):
        # A worker may be stopped at any point of its call.
        with suppress(OSError, EOFError, AuthenticationError):
            threading.Thread(target=_answer, args=(listener.accept(), runner), daemon=True).start()
    with suppress(OSError):
        listener.close()


def _answer(connection: Connection, runner: _DeviceThread) -> None:
    with connection, suppress(OSError, EOFError):
        image, seed = connection.recv()
        try:
            result: np.ndarray | Exception = runner(image, seed)
        except Exception as error:  # the worker raises it, where the host reports it
            result = error
        connection.send(result)


def _stop(owner: int, address: str) -> None:
    """Removes the socket file, then wakes the listener so that it notices."""
    if os.getpid() == owner:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
            waker.connect(address)
            os.unlink(address)

"""Messages as MessagePack, on channels and in recordings."""

import functools
import operator
from typing import Any

import msgspec
import numpy as np

from edge.messages import Message


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return value.item()


def _array(_: type, value: Any) -> Any:
    element, shape, data = value
    return np.ndarray(shape, element, data)


encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode


@functools.cache
def _decoder() -> msgspec.msgpack.Decoder[Message]:
    every_type = functools.reduce(operator.or_, Message.__subclasses__())
    return msgspec.msgpack.Decoder(every_type, dec_hook=_array)


def decode(data: bytes | memoryview) -> Message:
    return _decoder().decode(data)

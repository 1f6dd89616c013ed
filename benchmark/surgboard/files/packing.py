"""Typed values with NumPy arrays as MessagePack, which any Python environment can read."""

from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


def pack(value: object, order: Literal["sorted"] | None = None) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_plain, order=order)


def unpack(data: bytes, shape: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=shape, dec_hook=_array)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{type(value).__name__} is neither a plain value nor an array")


def _array(_: type, value: Any) -> object:
    dtype, shape, data = value
    return np.frombuffer(data, dtype=dtype).reshape(shape)

"""Reads a pickle as inert data. Nothing is imported or called, as `pickle` itself is not used.

An object becomes a dict of its attributes. Tuples and sets become lists.
"""

import gzip
import pickletools
import zlib
from collections.abc import Iterable
from typing import IO, Any

from exports.reading.source import Source

MAX_BYTES = 200_000_000
MAX_OPERATIONS = 20_000_000

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_VALUES = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG1", "FLOAT", "BINFLOAT"),
    *("UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"),
    *("SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8"),
}
# What would name or call something: how many values it takes off the stack.
_CALLS = {"GLOBAL": 0, "STACK_GLOBAL": 2, "REDUCE": 2, "NEWOBJ": 2, "NEWOBJ_EX": 3}
_TUPLES = {"EMPTY_TUPLE": 0, "EMPTY_LIST": 0, "EMPTY_SET": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


def read_pickle(stream: IO[bytes], source: Source) -> Any:
    """It may be gzipped."""
    try:
        packed = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        content = (gzip.GzipFile(fileobj=stream) if packed else stream).read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise source.too_large(MAX_BYTES)
        return _Machine(source).run(content)
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, zlib.error):
        raise source.error("", "this is damaged or cut off, or is no pickle.") from None


class _Machine:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}
        self.work = 0

    def run(self, content: bytes) -> Any:
        for operation, argument, _ in pickletools.genops(content):
            self.work += 1
            if self.work > MAX_OPERATIONS:
                raise self.source.error("", f"this holds over {MAX_OPERATIONS:,} values.")
            self._do(operation.name, argument)
        return self.stack.pop()

    def _do(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name in _VALUES:
            stack.append(argument)
        elif name in ("MEMOIZE", "BINPUT", "LONG_BINPUT", "PUT"):
            self.memo[len(self.memo) if argument is None else argument] = stack[-1]
        elif name in ("BINGET", "LONG_BINGET", "GET"):
            stack.append(again := self.memo[argument])
            # Whoever reads the result goes through it once more.
            self.work += len(again) if isinstance(again, list | dict) else 0
        elif name == "MARK":
            self.marks.append(len(stack))
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in _TUPLES:
            stack.append(self._last(_TUPLES[name]))
        elif name in ("TUPLE", "LIST", "FROZENSET"):
            stack.append(self._marked())
        elif name == "EMPTY_DICT" or name in _CALLS:
            self._last(_CALLS.get(name, 0))
            stack.append({})
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            more = self._last(1) if name == "APPEND" else self._marked()
            if isinstance(stack[-1], list):
                stack[-1].extend(more)
        elif name in ("SETITEM", "SETITEMS"):
            more = self._last(2) if name == "SETITEM" else self._marked()
            self._set(zip(more[::2], more[1::2], strict=True))
        elif name == "BUILD":
            if isinstance(state := stack.pop(), dict):
                self._set(list(state.items()))
        elif name == "POP":
            stack.pop()
        elif name == "POP_MARK":
            self._marked()
        elif name not in ("PROTO", "FRAME", "STOP", "READONLY_BUFFER"):
            raise self.source.error("", f"this pickle uses {name}, which no log needs.")

    def _set(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        self.stack[-1].update((key, value) for key, value in pairs if isinstance(key, str))

    def _marked(self) -> list[Any]:
        return self._last(len(self.stack) - self.marks.pop())

    def _last(self, count: int) -> list[Any]:
        if not 0 <= count <= len(self.stack):
            raise ValueError
        taken = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return taken

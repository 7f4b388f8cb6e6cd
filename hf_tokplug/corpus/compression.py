"""Decompressing a file. Its first bytes tell the compression, because names are often wrong about it."""

import bz2
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import IO, Any

from xopen import xopen

from hf_tokplug.corpus.records import CorpusError

BLOCK_BYTES = 2**16
COMPRESSED_ENDINGS = (".gz", ".gzip", ".bz2", ".xz", ".zst")
SIGNATURES = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zst": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",  # pzstd starts with a skippable frame
}


def find_compression(file: Any) -> str | None:
    """Name the compression of a buffered binary file, without reading past its start."""
    start = file.peek(10)
    return next((name for name, signature in SIGNATURES.items() if re.match(signature, start)), None)


def read_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the file's content in blocks, decompressed if it is compressed."""
    compression = None
    try:
        compression = find_compression(file)
        if compression in ("bz2", "xz"):
            yield from _decompress_streams(file, bz2.BZ2Decompressor if compression == "bz2" else lzma.LZMADecompressor)
        else:
            with xopen(file, "rb", threads=0, format=compression) if compression else nullcontext(file) as content:
                yield from iter(partial(content.read, BLOCK_BYTES), b"")
    except Exception as error:  # each decompressor raises its own kinds
        fault = f"this is not a whole {compression} file" if compression else "reading failed"
        raise CorpusError(f"{fault} ({error}).") from None


def _decompress_streams(file: IO[bytes], make_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Decompress each of the streams that a file holds end to end.

    `bz2.open` and `lzma.open`, which xopen calls, silently stop at a later stream that they cannot start. That
    loses the rest of a file that is damaged there, or that has the NUL padding which xz allows between streams.
    """
    decompressor = make_decompressor()
    data = b""
    while True:
        if decompressor.eof:
            data = decompressor.unused_data
            while not (data := data.lstrip(b"\0")):
                if not (data := file.read(BLOCK_BYTES)):
                    return
            decompressor = make_decompressor()
        elif decompressor.needs_input and not (data := file.read(BLOCK_BYTES)):
            raise EOFError("it ends inside a stream")
        yield decompressor.decompress(data, BLOCK_BYTES)
        data = b""

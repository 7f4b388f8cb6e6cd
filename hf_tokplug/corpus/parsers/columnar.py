"""Parquet and Arrow, a few rows at a time and only the columns that are needed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record
from hf_tokplug.corpus.rows import Row, make_records, select_columns

if TYPE_CHECKING:
    import pyarrow

_ROWS_AT_A_TIME = 256
_BUFFER_BYTES = 2**20


def parse_parquet(file: IO[bytes], group: str, options: ReadOptions) -> Iterator[Record]:
    import pyarrow.parquet

    with _refuse_damage("Parquet"):
        # By default a whole row group is read at once, which may be the whole file.
        table = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        columns = select_columns(table.schema_arrow.names, options)
        batches = table.iter_batches(_ROWS_AT_A_TIME, columns=columns, use_threads=False)
        yield from make_records(_read_rows(batches), group, options, "row")


def parse_arrow(file: IO[bytes], group: str, options: ReadOptions) -> Iterator[Record]:
    """Parse an Arrow stream, as `datasets` saves them, or an Arrow file, as Feather is."""
    import pyarrow

    with _refuse_damage("Arrow"):
        try:
            table = pyarrow.ipc.open_file(file)
            batches = map(table.get_batch, range(table.num_record_batches))
        except pyarrow.ArrowInvalid:  # both end in .arrow, and a stream has no index
            file.seek(0)
            table = batches = pyarrow.ipc.open_stream(file)
        columns = select_columns(table.schema.names, options)
        yield from make_records(_read_rows(batch.select(columns) for batch in batches), group, options, "row")
        if batches is table and file.read(1):
            raise CorpusError("more data follows the end of the Arrow stream. Keep each stream in a file of its own.")


def _read_rows(batches: Iterable["pyarrow.RecordBatch"]) -> Iterator[Row]:
    for batch in batches:
        batch.validate(full=True)  # Arrow follows a damaged offset without a check
        for start in range(0, len(batch), _ROWS_AT_A_TIME):
            yield from batch.slice(start, _ROWS_AT_A_TIME).to_pylist(maps_as_pydicts="strict")


@contextmanager
def _refuse_damage(format_name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeError, MemoryError) as error:
        reason = " ".join(str(error).split()) or "a batch is larger than the memory"
        raise CorpusError(f"this is not a whole {format_name} file ({reason:.200}).") from None

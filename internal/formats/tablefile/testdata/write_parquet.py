"""Writes the Parquet files of this folder. It needs pyarrow: python write_parquet.py"""

import datetime
import decimal
import importlib
import pathlib


def main() -> None:
    pa = importlib.import_module("pyarrow")
    pq = importlib.import_module("pyarrow.parquet")
    here = pathlib.Path(__file__).parent
    moment = datetime.datetime(1969, 12, 31, 23, 59, 58, 250000, tzinfo=datetime.UTC)
    columns = {
        "text": pa.array([" é ", None]),
        "category": pa.array(["b", None]).dictionary_encode(),
        "int": pa.array([-3, None], pa.int8()),
        "unsigned": pa.array([2**64 - 1, None], pa.uint64()),
        "single": pa.array([0.1, None], pa.float32()),
        "double": pa.array([2e6, None]),
        "bool": pa.array([True, None]),
        "decimal": pa.array([decimal.Decimal("-12.50"), None], pa.decimal128(9, 2)),
        "date": pa.array([moment.date(), None]),
        "local": pa.array([moment.replace(tzinfo=None), None], pa.timestamp("ms")),
        "utc": pa.array([moment, None], pa.timestamp("ns", "UTC")),
        "list": pa.array([["x", None], []]),
        "address": pa.array([{"city": "Oslo"}, None]),
        "nothing": pa.array([None, None]),
    }
    pq.write_table(pa.table(columns), here / "types.parquet", store_schema=False, write_statistics=False)
    small = pa.table({name: columns[name] for name in ("text", "local")})
    for codec in ("gzip", "zstd", "brotli", "lz4"):
        pq.write_table(
            small,
            here / f"{codec}.parquet",
            compression=codec,
            row_group_size=1,
            data_page_version="2.0" if codec in ("zstd", "gzip") else "1.0",
            use_deprecated_int96_timestamps=True,
            store_schema=False,
        )


if __name__ == "__main__":
    main()

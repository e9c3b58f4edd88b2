import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="session")
def workbook():
    def write(merge=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
            if merge:
                sheet.merge_cells(merge)
        book.save(stream := io.BytesIO())
        return stream.getvalue()

    return write


@pytest.fixture(scope="session")
def parquet():
    def write(records):
        pq.write_table(pa.Table.from_pylist(records), stream := io.BytesIO())
        return stream.getvalue()

    return write

"""A workbook is a zip file of XML, and a small one can ask for minutes of work. This bounds it."""

import io
from collections import Counter
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from approvals.values.errors import Invalid
from console.spreadsheets.tables import unreadable

MAX_UNPACKED_BYTES = 40 * 1024 * 1024
MAX_PARTS = 200
# A cell takes two to four, so this holds 10,000 rows of about 20 columns.
MAX_ELEMENTS = 600_000
# In the parts that are not streamed, such as styles, which cost far more for each element.
MAX_ELEMENTS_READ_WHOLE = 60_000
# Reading a sheet opens its part five times. More means that many sheets share one part.
MAX_OPENINGS = 6


class BoundedArchive(ZipFile):
    def __init__(self, data: bytes) -> None:
        self.file = io.BytesIO(data)
        super().__init__(self.file)
        self._openings: Counter[str] = Counter()
        self._read_whole: dict[str, int] = {}
        parts = self.infolist()
        # zipfile stops at a part's stated size, but only these two methods unpack it bit by bit.
        if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in parts):
            raise ValueError("not compressed as a workbook is")
        if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise _too_large(f"unpacks to over {MAX_UNPACKED_BYTES >> 20} MB or {MAX_PARTS} parts")
        if sum(_elements_in(self._unpacked(part.filename)) for part in parts) > MAX_ELEMENTS:
            raise _too_large("has too many cells, counting every sheet")

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        self._openings[name] += 1
        if self._openings[name] > MAX_OPENINGS:
            raise ValueError("sheets share a part")
        return io.BytesIO(self._unpacked(name))

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        content = super().read(name)
        self._read_whole[name] = _elements_in(content)
        if sum(self._read_whole.values()) > MAX_ELEMENTS_READ_WHOLE:
            raise _too_large("has too many styles, names or charts")
        return content

    def _unpacked(self, name: str) -> bytes:
        with super().open(name) as part:
            # Without a size, all is unpacked before it is cut to the stated one.
            return part.read(self.getinfo(name).file_size)


def _elements_in(xml: bytes) -> int:
    return xml.count(b"<") - xml.count(b"</")


def _too_large(why: str) -> Invalid:
    return unreadable(f"The workbook {why}. Save the one sheet as CSV, and upload that.")

"""A PDF parser that refuses streams that unpack too far, which pdfminer would unpack with no bound."""

import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any, BinaryIO, Final

from pdfminer import pdftypes
from pdfminer.lzw import LZWDecoder
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import PDFStream

from agentrun.runtime.files.archives import MAX_UNPACKED_BYTES, unpacks_too_far

_STEP: Final = 1024 * 1024


class BoundedParser(PDFParser):
    """Only the streams that are read count towards the limit, and pictures are never read."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        super().__init__(file)
        self.name = name
        self.unpacked = 0
        self.broken_streams = 0

    def push(self, *objs: Any) -> None:
        super().push(*((at, _Stream(obj, self) if type(obj) is PDFStream else obj) for at, obj in objs))

    def count(self, piece: bytes) -> bytes:
        self.unpacked += len(piece)
        if self.unpacked > MAX_UNPACKED_BYTES:
            raise unpacks_too_far(self.name)
        return piece


class _Stream(PDFStream):
    """A stream that applies its filters one at a time, and counts what each gives."""

    def __init__(self, stream: PDFStream, parser: BoundedParser) -> None:
        super().__init__(stream.attrs, stream.rawdata or b"", stream.decipher)
        self._parser = parser

    def decode(self) -> None:
        data = self.rawdata or b""
        if self.decipher:
            data = self.decipher(self.objid or 0, self.genno or 0, data, self.attrs)
        for method, options in self.get_filters():
            if method in pdftypes.LITERALS_FLATE_DECODE:
                data = self._inflate(data)
                method = pdftypes.LITERALS_DCT_DECODE[
                    0
                ]  # pdfminer passes this through, and applies the predictor.
            elif method in pdftypes.LITERALS_LZW_DECODE:
                for piece in LZWDecoder(BytesIO(data)).run():
                    self._parser.count(piece)
            elif method in pdftypes.LITERALS_RUNLENGTH_DECODE:
                for piece in _runs(data):
                    self._parser.count(piece)
            data = PDFStream({"Filter": method, "DecodeParms": options}, data).get_data()
        self.data, self.rawdata = data, None

    def _inflate(self, data: bytes) -> bytes:
        # Past the header, and with no checksum, which some writers get wrong.
        inflater, rest, pieces = zlib.decompressobj(-zlib.MAX_WBITS), data.lstrip(b"\r\n")[2:], []
        try:
            while not inflater.eof and (piece := inflater.decompress(rest, _STEP)):
                pieces.append(self._parser.count(piece))
                rest = inflater.unconsumed_tail
        except zlib.error:
            self._parser.broken_streams += 1
        return b"".join(pieces)


def _runs(data: bytes) -> Iterator[bytes]:
    """As many bytes as each run of a run-length encoding stands for."""
    at = 0
    while at < len(data) and data[at] != 128:
        is_literal = data[at] < 128
        yield bytes(data[at] + 1 if is_literal else 257 - data[at])
        at += data[at] + 2 if is_literal else 2

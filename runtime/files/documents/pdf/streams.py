"""A PDF parser that refuses streams that unpack too far, which pdfminer would unpack with no bound."""

import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any, BinaryIO, Final

from pdfminer import pdftypes
from pdfminer.lzw import LZWDecoder
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import PDFStream

from agentrun.runtime.files.archives import MAX_DOCUMENT_BYTES, STEP, Allowance

_FLUSHED: Final = b"\0\0\xff\xff"


class BoundedParser(PDFParser):
    """Only the streams that are read count towards the limit, and pictures are never read."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        super().__init__(file)
        self.allowance = Allowance(name, MAX_DOCUMENT_BYTES)
        self.broken_streams = 0

    def push(self, *objs: Any) -> None:
        super().push(*((at, _Stream(obj, self) if type(obj) is PDFStream else obj) for at, obj in objs))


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
                    self._parser.allowance.spend(len(piece))
            elif method in pdftypes.LITERALS_RUNLENGTH_DECODE:
                self._parser.allowance.spend(sum(_run_lengths(data)))
            data = PDFStream({"Filter": method, "DecodeParms": options}, data).get_data()
        self.data, self.rawdata = data, None

    def _inflate(self, data: bytes) -> bytes:
        packed = rest = data.lstrip(b"\r\n")
        inflater, pieces = zlib.decompressobj(), []
        try:
            while not inflater.eof and (piece := inflater.decompress(rest, STEP)):
                self._parser.allowance.spend(len(piece))
                pieces.append(piece)
                rest = inflater.unconsumed_tail
            # Some writers only flush a stream, and never finish it.
            is_whole = inflater.eof or not packed or packed.rstrip(b"\r\n").endswith(_FLUSHED)
        except zlib.error:
            is_whole = False
        self._parser.broken_streams += not is_whole
        return b"".join(pieces)


def _run_lengths(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data) and data[at] != 128:
        is_literal = data[at] < 128
        yield data[at] + 1 if is_literal else 257 - data[at]
        at += data[at] + 2 if is_literal else 2

"""A guard against files, such as Office's zips, that unpack to far more than they weigh."""

from copy import copy
from typing import Final
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from agentrun.runtime.files.text import file_error, spell_size

MAX_DOCUMENT_BYTES: Final = 128 * 1024 * 1024
MAX_WORKBOOK_BYTES: Final = 1024 * 1024 * 1024
"""More than a document's, since a sheet is read a row at a time."""
STEP: Final = 1024 * 1024


class Allowance:
    """How much one file may still unpack to."""

    def __init__(self, name: str, limit: int) -> None:
        self._name, self._limit, self._used = name, limit, 0

    def spend(self, size: int) -> None:
        self._used += size
        if self._used > self._limit:
            message = f"the file unpacks to more than the limit of {spell_size(self._limit)}"
            raise file_error(self._name, message, "split it into smaller files")

    def admit(self, archive: ZipFile, *members: ZipInfo) -> None:
        """Spend the sizes that members of a zip declare. Raises BadZipFile if one holds more."""
        self.spend(sum(member.file_size for member in members))
        for member in members:
            _verify_size(archive, member)


def _verify_size(archive: ZipFile, member: ZipInfo) -> None:
    """Unpack a member in steps, since `ZipFile.read` unpacks all that is there before it looks at the size."""
    # zipfile unpacks the other methods with no bound even then.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadZipFile(f"{member.filename} is compressed in a way that Office doesn't use")
    probe = copy(member)
    probe.file_size += 1
    with archive.open(probe) as stream:
        size = sum(map(len, iter(lambda: stream.read(STEP), b"")))
    if size > member.file_size:
        raise BadZipFile(f"{member.filename} is larger than it says")

"""A guard against zip files, such as Office's, that unpack to far more than they weigh."""

from typing import IO, Final
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from agentrun.runtime.files.text import file_error, spell_size
from agentrun.schemas.errors import PlanError

MAX_UNPACKED_BYTES: Final = 256 * 1024 * 1024
_STEP: Final = 1024 * 1024


def unpacks_too_far(name: str, limit: int = MAX_UNPACKED_BYTES) -> PlanError:
    message = f"the file unpacks to more than the limit of {spell_size(limit)}"
    return file_error(name, message, "split it into smaller files")


def check_unpacked_size(archive: ZipFile, members: list[ZipInfo], name: str, limit: int) -> None:
    """Raise PlanError if the members are over the limit together, and BadZipFile if one understates its size."""
    if sum(member.file_size for member in members) > limit:
        raise unpacks_too_far(name, limit)
    for member in members:
        # zipfile unpacks the other methods with no bound, and Office never uses them.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadZipFile(f"{member.filename} is compressed in a way that Office doesn't use")
        with archive.open(member) as stream:
            _drain(stream)


def _drain(stream: IO[bytes]) -> None:
    """Read in steps. zipfile then stops at the declared size and checks the sum, where `read()` unpacks all first."""
    while stream.read(_STEP):
        pass

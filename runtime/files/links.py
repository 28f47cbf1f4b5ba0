"""Which links may be followed when a plan's folders are searched for documents and skills."""

import os
from pathlib import Path


def leads_out(path: Path, named: Path, project: Path, *, may_be_hidden: bool = False) -> bool:
    """Whether a path that was found in the folder `named` is a link out of both that folder and the project.

    Hidden files count as outside, since `.env` and the store are among them.
    """
    real, named_really = Path(os.path.realpath(path)), Path(os.path.realpath(named))
    if real == Path(os.path.normpath(named_really / path.relative_to(named))):
        return False
    homes = filter(real.is_relative_to, (named_really, Path(os.path.realpath(project))))
    return not any(
        may_be_hidden or not any(part[0] == "." for part in real.relative_to(home).parts) for home in homes
    )

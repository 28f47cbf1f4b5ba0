"""Checking that the workbooks which a plan writes can be written here, before a model is paid for their content."""

from collections.abc import Sequence

from agentrun.acts.call import PlannedCall
from agentrun.runtime.files.tables.xlsx import is_xlsx, missing_extra
from agentrun.runtime.loading.source import Source
from agentrun.schemas.errors import Mistake
from agentrun.schemas.values import Position


def check_workbooks(calls: Sequence[tuple[Position, PlannedCall]], source: Source) -> None:
    """In a plan that downloads, a missing extra is only a warning, since saving a whole file needs none."""
    downloads = any(call.tool and call.tool.activity == "std.http" for _, call in calls)
    for at, call in calls:
        if call.tool is None or call.tool.activity != "std.write_file" or ("path",) in call.params.positions:
            continue
        values = call.tool.with_defaults(call.params.value)
        is_data = not str(values.get("content")).startswith("data:")
        if is_data and is_xlsx(str(values.get("path"))) and (complaint := missing_extra()):
            source.report(Mistake(complaint), *at, "path", severity="warning" if downloads else "error")

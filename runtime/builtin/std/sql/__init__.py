"""`std.sql`: one read-only query over a Call's parameters, in a SQLite database that lives in memory.

`tokens` reads the query's text, and `tables` decides how JSON values are held. `database` compiles and runs the
query within `limits`, helped by `indexes`. `functions` and `coercions` mend SQLite's silent mistakes, where
`operands` finds them. `origins` finds the columns of the result that pass through, and `messages` explains failures.
"""

from threading import Event
from typing import Any

import anyio.to_thread


async def run_query(query: str, **values: Any) -> list[dict[str, Any]]:
    """Run one SQLite SELECT `query`, and give its rows as objects.

    Each other parameter is a table if it is a list of objects, and otherwise a value, written as :name.
    """
    from agentrun.runtime.builtin.std.sql.database import select

    is_over = Event()
    try:
        return await anyio.to_thread.run_sync(select, query, values, is_over, abandon_on_cancel=True)
    finally:
        is_over.set()

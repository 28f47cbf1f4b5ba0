"""The built-in `std.*` activities. Importing this package registers them."""

from agentrun.runtime.builtin.std import chunks, documents, files, flow, http, programs, sql, values
from agentrun.schemas.activity import Activity

Activity.register("std.set", values.set_value)
Activity.register("std.format", values.format_template)
Activity.register("std.render", values.render_template)
Activity.register("std.sql", sql.run_query)
Activity.register("std.chunk", chunks.chunk)
Activity.register("std.now", values.now)
Activity.register("std.http", http.request)
Activity.register("std.read_file", files.read_file)
Activity.register("std.read_document", documents.read_document)
Activity.register("std.write_file", files.write_file)
Activity.register("std.edit_file", files.edit_file)
Activity.register("std.list_files", files.list_files)
Activity.register("std.exec", programs.execute)
Activity.register("std.fail", flow.fail)
Activity.register("std.sleep", flow.sleep)

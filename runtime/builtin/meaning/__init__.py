"""Comparing texts by words and by meaning. Importing this package registers the Act and `std.group_similar`."""

from agentrun.runtime.builtin.meaning.act import Embeddings
from agentrun.runtime.builtin.meaning.grouping import group_similar
from agentrun.schemas.act import Act
from agentrun.schemas.activity import Activity

Act.register(Embeddings)
Activity.register("std.group_similar", group_similar)

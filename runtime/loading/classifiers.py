"""Reading the files that Tools name with `_classifier`."""

from collections.abc import Mapping

from agentrun.runtime.builtin.trust import untrusted
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.source import Source
from agentrun.schemas.errors import Mistake
from agentrun.schemas.values import Position


def read_classifiers(program: Program, places: Mapping[str, Position], source: Source) -> None:
    for name, tool in program.tools.items():
        if tool.classifier is None or tool.home != program.address:
            continue
        with source.at(*places.get(name, ("tools", name)), "_classifier"):
            if source.url:
                raise untrusted("read files")
            if not tool.is_latent:
                raise Mistake(
                    f"a classifier stands in for a model, and `{name}` isn't latent", "remove `_classifier`"
                )
            from agentrun.runtime.builtin.classifier.loading import load_classifier

            program.classifiers[name] = load_classifier(tool, program)
            program.files.append((program.folder / tool.classifier.file, f"the classifier of `{name}`"))

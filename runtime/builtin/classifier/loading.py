"""Reading a Tool's classifier, and finding the embedding model that it names."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING

from pydantic import ValidationError

from agentrun.runtime.builtin.meaning.act import embedder_for, embedder_in
from agentrun.runtime.core.program import Program
from agentrun.runtime.files.text import read_text
from agentrun.runtime.models.embeddings import Embedder
from agentrun.runtime.support.extras import require_extra
from agentrun.schemas.errors import Mistake, PlanError
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.tool import Tool

if TYPE_CHECKING:
    from agentrun.runtime.builtin.classifier.classifier import Classifier


@dataclass(frozen=True)
class Loaded:
    classifier: "Classifier"
    embedder: Embedder
    digest: str
    """Of its file."""


def load_classifier(tool: Tool, program: Program) -> Loaded:
    """Raises a Mistake."""
    assert tool.classifier
    file = tool.classifier.file
    again = f"make it with `agentrun distill PLAN {tool.name} -o {file}`"
    try:
        require_extra("embeddings", "`_classifier`", "numpy")
        from agentrun.runtime.builtin.classifier.classifier import Classifier

        classifier = Classifier.model_validate_json(text := read_text(program.folder / file))
    except PlanError as error:
        problem = error.problems[0]
        raise Mistake(f"{file}: {problem.message}", again if problem.file else "") from None
    except ValidationError:
        raise Mistake(f"{file} is damaged, or is no classifier that this agentrun can read", again) from None
    if classifier.tool_digest != tool.digest:
        cause = f"{file} was made for `{classifier.tool}` with another description, parameters, result or examples"
        raise Mistake(cause, again)
    digest = blake2b(text.encode(), digest_size=8).hexdigest()
    return Loaded(classifier, embedder_named(classifier.embeddings, program), digest)


def planned_embeddings(program: Program) -> str | None:
    """The name as the plan has it, which means the same on another machine."""
    return ModelSettings.of(program.file.embeddings).name if program.file.embeddings else None


def embedder_named(name: str, program: Program) -> Embedder:
    """A file of data mustn't be able to send texts anywhere, so a hosted model must be the plan's own."""
    if name == planned_embeddings(program) and (own := embedder_in(program.context)):
        return own
    if not name.startswith("local:"):
        raise Mistake(
            f"the classifier needs the embedding model `{name}`", f"add `embeddings: {name}` to the plan"
        )
    return embedder_for(ModelSettings(name=name), program.folder)

"""What the SPACE of `agentrun memory` stands for: a name, or a plan file with the input that picks a user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agentrun.acts.input import accept
from agentrun.runtime.builtin.memory.act import Memory, memory_in
from agentrun.runtime.builtin.memory.naming import is_users_space, space_name
from agentrun.runtime.cli import streams
from agentrun.runtime.cli.inputs import GivenInput
from agentrun.runtime.core.partition import is_given, name_in
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.outcome import Failure
from agentrun.schemas.values import merge


@dataclass(frozen=True)
class Target:
    """The argument, with its plan if it names one, and as much of a run's partition as `-i` gives."""

    written: str
    bundle: PlanBundle | None = None
    partition: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_plan(self) -> bool:
        return self.bundle is not None

    @property
    def settings(self) -> Memory:
        return (memory_in(self.bundle.root.context) if self.bundle else None) or Memory()

    def name(self) -> str:
        """The space that was named, or the plan's own."""
        if self.bundle is None:
            return self.written
        if (name := self._space_of(self.bundle.root)) is None:
            needed = " and ".join(
                each for each in self.bundle.root.partition_by if each not in self.partition
            )
            cause = f"{self.written} has a space for each {needed}"
            raise PlanError(Problem(cause, "say whose with its input, as in `-i user=ann`"))
        if self.partition and not is_users_space(name):
            raise PlanError(Problem(f"all users share the space `{name}`", "leave out -i"))
        return name

    def all_names(self) -> list[str]:
        """For a user, their spaces in the plan and in its delegates."""
        programs = self.bundle.programs.values() if self.bundle and self.partition else ()
        names = dict.fromkeys(map(self._space_of, programs))
        return [name for name in names if name and is_users_space(name)] or [self.name()]

    def _space_of(self, program: Program) -> str | None:
        assert self.bundle
        space = memory.space if (memory := memory_in(program.context)) else None
        if space is None and len(self.partition) < len(self.bundle.root.partition_by):
            return None
        return space_name(space, program.name, self.partition)


def target_of(space: str, pairs: Sequence[str]) -> Target:
    if not space.strip() or not space.isprintable():
        raise PlanError(Problem(f"{space!a} is no name for a space", "give a name, or a plan file"))
    if is_users_space(space) or not space.lower().endswith((".yaml", ".yml", ".json")):
        if pairs:
            raise PlanError(Problem(f"-i needs a plan file, and `{space}` is the name of a space"))
        return Target(space)
    bundle = load_bundle(space)
    if not any(memory_in(each.context) for each in (bundle.programs.values() if pairs else [bundle.root])):
        streams.tell_problems(
            [Problem(f"{space} loads no memory", "add `memory: {}` to it", severity="warning")]
        )
    return Target(space, bundle, _partition_in(bundle.root, pairs) if pairs else {})


def _partition_in(program: Program, pairs: Sequence[str]) -> dict[str, str]:
    """Input that picks nobody is refused, or `--all` would forget what all users share."""
    given = GivenInput(pairs, None, program.schemas.get("input")).value
    if not program.partition_by:
        raise PlanError(Problem(f"`{program.name}` has one space for all its users", "leave out -i"))
    if not any(is_given({"input": given}, template) for template in program.partition_by.values()):
        raise PlanError(Problem(f"-i gives no value for {' or '.join(program.partition_by)}"))
    view = {"input": accept(merge(program.own_data[None]["input"], given), program.input_validator)[0]}
    try:
        return {
            key: name_in(view, each) for key, each in program.partition_by.items() if is_given(view, each)
        }
    except Failure as failure:
        raise PlanError(failure.message) from None

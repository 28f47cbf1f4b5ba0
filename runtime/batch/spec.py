"""Making a RunSpec into that of a batch, and finding its rows again for a resume."""

from pathlib import Path

from agentrun.acts.input import accept
from agentrun.runtime.core.invocation import ASK
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.files.tables.rows import Rows, open_rows
from agentrun.runtime.launch.options import Options
from agentrun.runtime.launch.prepared import PreparedRun
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.base import Frozen
from agentrun.schemas.errors import Fatal, PlanError, Problem
from agentrun.schemas.values import JsonObject, merge


class BatchSpec(Frozen):
    """What `RunSpec.batch` holds."""

    source: str | None = None
    """What `--each` was given."""
    fingerprint: str | None = None
    """Rows that have none can't be read again, so the journal keeps them."""
    upload: str | None = None
    """A hash of the rows that a server was sent. `source` is then only the name that their sender gave."""
    columns: list[str] = []
    total: int | None = None
    head: int | None = None
    size: int = 1
    """Rows in one Loop. It stays the same on a resume, since the recorded turns are about those rows."""
    evaluation: JsonObject | None = None
    """Set if the batch is a variant in an evaluation, which alone knows the columns that its plan mustn't see."""

    @classmethod
    def of(cls, spec: RunSpec) -> "BatchSpec":
        return cls.model_validate(spec.batch)


def rows_for(bundle: PlanBundle, spec: RunSpec, source: str) -> Rows:
    without = Path(spec.out) if spec.out else None
    return open_rows(source, bundle.root.schemas.get("input"), global_input(bundle, spec), without=without)


def batch_spec(bundle: PlanBundle, spec: RunSpec, options: Options, batching: BatchSpec) -> RunSpec:
    check_takes_rows(bundle, spec)
    prepared = PreparedRun(bundle, options.applied_to(spec, bundle), options)
    return spec.changed(
        batch=batching.model_dump(exclude={"evaluation"}) | {"size": _rows_in_a_loop(prepared)}
    )


def described(rows: Rows, source: str, head: int | None = None) -> BatchSpec:
    total = rows.total if rows.total is None or head is None else min(rows.total, head)
    return BatchSpec(
        source=source, fingerprint=rows.fingerprint, columns=rows.columns, total=total, head=head
    )


def rows_again(prepared: PreparedRun) -> Rows | None:
    """None if they are in the journal."""
    check_takes_rows(prepared.bundle, prepared.spec)
    batching = BatchSpec.of(prepared.spec)
    if batching.source is None or batching.fingerprint is None:
        return None
    if (
        rows := rows_for(prepared.bundle, prepared.spec, batching.source)
    ).fingerprint != batching.fingerprint:
        cause = f"this has changed since the run {prepared.spec.id} began, so its rows may not be the same"
        raise PlanError(Problem(cause, "put it back as it was, or start a new run", batching.source))
    if (total := described(rows, batching.source, batching.head).total) != batching.total:
        # Results are kept by row number, and which lines are rows depends on the schema and the reader.
        cause = (
            f"this now gives {total} rows, and gave {batching.total} when the run {prepared.spec.id} began"
        )
        raise PlanError(Problem(cause, "start a new run on the rows that are left", batching.source))
    return rows


def check_takes_rows(bundle: PlanBundle, spec: RunSpec) -> None:
    """What would fail every row is said once."""
    if instances := bundle.root.instances:
        cause = f"the plan has instances of its own, such as `{instances[0]}`, so it can't also take rows"
        raise PlanError(Problem(cause, "move them from `context` to the file of rows"))
    mistakes = accept(global_input(bundle, spec), bundle.root.input_validator)[1]
    if wrong := [m for m in mistakes if m.at and m.missing_key is None]:  # A row may supply it.
        raise PlanError(*(Problem(mistake.message, mistake.hint) for mistake in wrong))


def global_input(bundle: PlanBundle, spec: RunSpec) -> JsonObject:
    shared: JsonObject = merge(bundle.root.own_data[None]["input"], spec.data["input"])
    return shared


def _rows_in_a_loop(prepared: PreparedRun) -> int:
    """A Call that waits for a person stops its Loop, so rows that may wait have a Loop each."""
    programs = prepared.bundle.programs.values()
    if prepared.bundle.root.instructions or prepared.bundle.root.partition_by:  # Each row may have its own.
        return 1
    if not prepared.bundle.root.is_agent or any(_may_wait(program, prepared.options) for program in programs):
        return 1
    models = prepared.models()
    try:
        model = models.get(models.settings_for(prepared.spec.model_for(prepared.bundle.root)))
    except Fatal as fatal:
        raise PlanError(str(fatal)) from None
    # Rows in a Loop aren't restated as those in a pack are, without which a small model mixes them up.
    return prepared.spec.limits_for(prepared.bundle.root).batch or (
        1 if model.is_self_hosted else model.batch
    )


def _may_wait(program: Program, options: Options) -> bool:
    tools = program.callable_tools
    if options.ask is None and any(tool.activity == ASK for tool in tools):
        return True
    if options.yes or options.confirm:
        return False
    if any(act.has_before for act in program.call_acts):
        return True
    return any(tool.confirm or (tool.confirm is None and tool.name in program.risky) for tool in tools)

"""The variants of an evaluation: each plan, with each model and each pack size."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from agentrun.runtime.batch.spec import batch_spec, described, global_input
from agentrun.runtime.core.spec import RunSpec
from agentrun.runtime.evaluation.definition import Definition
from agentrun.runtime.evaluation.source import Source
from agentrun.runtime.files.tables.columns import loosely, unused
from agentrun.runtime.files.tables.rows import Row, Rows
from agentrun.runtime.launch.guards import check_needs_no_deps
from agentrun.runtime.launch.options import Options
from agentrun.runtime.launch.prepared import PreparedRun, check_can_start, new_spec
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.schemas.errors import Fatal, PlanError
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import Json


@dataclass(frozen=True)
class Variant:
    """One way of running the rows, which has been checked and is ready to start."""

    name: str
    plan: int
    """Its plan's place among those given."""
    bundle: PlanBundle
    spec: RunSpec
    options: Options
    rows: Rows

    @property
    def unstarted(self) -> PreparedRun:
        return PreparedRun(self.bundle, self.spec, self.options)

    @property
    def models(self) -> list[ModelSettings]:
        """Those that it may ask."""
        return list(dict.fromkeys(map(self.unstarted.models().settings_for, self.unstarted.models_named)))

    @property
    def is_priced(self) -> bool:
        models = self.unstarted.models()
        return all(settings.price or models.get(settings).priced for settings in self.models)

    def rows_without(self, withheld: Collection[str]) -> Iterator[Row]:
        """The rows for the plan. One whose schema names no inputs would otherwise be given every column."""
        for row in self.rows:
            yield replace(row, input={k: v for k, v in row.input.items() if loosely(k) not in withheld})


def variants_of(
    definition: Definition, bundles: Sequence[PlanBundle], source: Source, options: Options
) -> list[Variant]:
    """Raises PlanError if any of them couldn't start, so that none is paid for in vain."""
    variants: list[Variant] = []
    models: Sequence[str | ModelSettings | None] = definition.models or [None]
    for plan, bundle in enumerate(bundles):
        spec = _first_spec(definition, bundle, definition.inputs[plan])
        rows = source.open(bundle.root.schemas.get("input"), global_input(bundle, spec))
        batching = described(rows, source.name, definition.head)
        for model, size in product(models, definition.pack_sizes or [None]):
            limits = definition.limits | ({"batch": size} if definition.pack_sizes else {})
            own = replace(options, model=model, limits=limits, cache=definition.cache)
            own_spec = own.applied_to(batch_spec(bundle, spec, own, batching), bundle)
            variant = Variant("", plan, bundle, own_spec, own, rows)
            check_variant(variant)
            name = unused(_name_of(variant, definition), [other.name for other in variants])
            variants.append(replace(variant, name=name))
    return variants


def model_name(settings: ModelSettings) -> str:
    """A model's name, with a path in it given from the working directory."""
    path = Path(settings.model)
    return (
        f"{settings.provider}:{path.relative_to(Path.cwd())}" if Path.cwd() in path.parents else settings.name
    )


def _first_spec(definition: Definition, bundle: PlanBundle, input: Json) -> RunSpec:
    spec = new_spec(bundle, input).changed(caches_by_pack_size=True)
    if definition.default_model and not definition.models and None in bundle.models_named:
        return spec.changed(
            default_model=Options(model=definition.default_model).applied_to(spec, bundle).model
        )
    return spec


def check_variant(variant: Variant) -> None:
    """Raises PlanError if it couldn't start."""
    if not variant.spec.has_deps:
        check_needs_no_deps(variant.bundle)
    check_can_start(variant.unstarted)
    try:
        for settings in variant.models:
            variant.unstarted.models().get(settings)
    except Fatal as fatal:
        raise PlanError(str(fatal)) from None


def _name_of(variant: Variant, definition: Definition) -> str:
    """What sets a variant apart from the others, or its plan if there are none."""
    model, size = variant.spec.model, variant.spec.limits.get("batch")
    parts = [
        definition.plans[variant.plan] if len(definition.plans) > 1 else "",
        model_name(model) if model and len(definition.models) > 1 else "",
        f"batch={size or 'none'}" if len(definition.pack_sizes) > 1 else "",
    ]
    return " ".join(filter(None, parts)) or definition.plans[variant.plan]

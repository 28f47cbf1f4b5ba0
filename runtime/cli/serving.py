"""What the commands that serve plans have in common."""

from collections.abc import Sequence
from pathlib import Path

from agentrun.runtime.cli.flags import Driving, without_cases
from agentrun.runtime.cli.logs import configure_logs, report_warnings
from agentrun.runtime.launch.served import by_name
from agentrun.runtime.loading.bundle import PlanBundle, load_bundle


def load_served(plans: Sequence[Path], driving: Driving) -> dict[str, PlanBundle]:
    configure_logs(driving)
    bundles = list(map(load_bundle, without_cases(plans)))
    for bundle in bundles:
        report_warnings(bundle.warnings, driving)
    return by_name(bundles, driving.options())

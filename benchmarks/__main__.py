"""python -m benchmarks [NAME…] [--quick], or accuracy FOLDER. It exits with 1 if a figure misses its target."""

import sys
from importlib import import_module

from benchmarks import figures

NAMES = [
    "compare",
    "journal",
    "batch",
    "cache",
    "context",
    "memory",
    "search",
    "sessions",
    "growth",
    "serve",
    "restart",
    "temporal",
    "leaks",
    "limits",
]

if sys.argv[1:2] == ["accuracy"]:  # It needs data and a model, so it runs only when it is named.
    import_module("benchmarks.accuracy").main(sys.argv[2:])
    sys.exit(bool(figures.missed))

for name in [word for word in sys.argv[1:] if word != "--quick"] or NAMES:
    if name not in NAMES:
        sys.exit(f"there is no benchmark `{name}`: choose from {', '.join(NAMES)}")
    print(f"\n{name}")
    with figures.empty_folder() as shell:
        import_module(f"benchmarks.{name}").measure(shell)
sys.exit(bool(figures.missed))

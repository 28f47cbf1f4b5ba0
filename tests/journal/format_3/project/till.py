from pathlib import Path

from agentrun import Activity


def log(line: str) -> None:
    with Path("effects.log").open("a", encoding="utf-8") as file:
        file.write(line + "\n")


@Activity.register
def pay(amount: int) -> str:
    """Pay an amount."""
    log(f"pay {amount}")
    return f"receipt {amount}"


@Activity.register
def ship(item: str) -> str:
    """Ship an item."""
    log(f"ship {item}")
    if item == "piano" and not Path("crane").exists():
        raise ValueError("there is no crane")
    return f"shipped {item}"

from agentrun import Activity


@Activity.register
def badge(name: str, city: str) -> str:
    """Lay out a name badge."""
    return f"{name} from {city}"

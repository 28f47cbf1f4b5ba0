from agentrun import Activity, Handler, Retry


@Activity.register
def price(item: str, count: int = 1) -> int:
    """Give the price of some items."""
    if item == "unicorn":
        raise LookupError("we sell no unicorn")
    return 7 * count


@Activity.register
def catalogue() -> list[str]:
    """List all that is for sale."""
    return [f"article number {number}" for number in range(300)]


@Handler.register("mood")
def mood(message, request):
    def refuse(value):
        if value == "rude":
            raise Retry("be kind")

    return request.with_text("Say your mood.").with_property("mood", "string").with_callback("mood", refuse)


@Handler.register("redact", final=True)
def redact(message, request):
    return request.with_messages(
        each | {"content": each["content"].replace("ann@example.com", "[address]")}
        for each in request.messages
    )

from agentrun import Handler, Message, Request, Retry


class Confidence(Message):
    scale: int = 10
    least: int = 0


@Handler.register("confidence")
def confidence(message: Confidence, request: Request) -> Request:
    """Have the model rate itself before it answers, and send back an answer that it rates too low."""

    def refuse_a_guess(rating: int) -> None:
        if rating < message.least:
            raise Retry("that is too unsure. Say only what you are sure of, even if it is less")

    return (
        request.with_text(f"Rate your confidence out of {message.scale}.")
        .with_property("confidence", {"type": "integer", "minimum": 0, "maximum": message.scale})
        .with_callback("confidence", refuse_a_guess)
    )

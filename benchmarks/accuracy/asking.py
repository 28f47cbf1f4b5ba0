"""The two ways of asking one server, and what each has scored."""

from dataclasses import dataclass
from typing import Any

import openai

import agentrun
from benchmarks.figures import show

MOST_INPUT = 1.3
"""The input tokens that agentrun may use, against the plain prompt's."""


@dataclass
class Score:
    right: int = 0
    of: int = 0
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def mark(self, is_right: bool) -> None:
        self.right, self.of = self.right + is_right, self.of + 1

    def spend(self, requests: int, input_tokens: int, output_tokens: int) -> None:
        self.requests += requests
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens

    def show(self, name: str, target: str = "", is_met: bool = True) -> None:
        spent = f"{self.requests} requests, {self.input_tokens:,} in, {self.output_tokens:,} out"
        show(f"{name} ({spent})", f"{self.right} of {self.of}", target, is_met)

    def show_against(self, plain: "Score", name: str) -> None:
        self.show(name, f"at least {plain.right}", self.right >= plain.right)
        ratio = self.input_tokens / plain.input_tokens
        show(
            "  its input tokens, against plain", f"{ratio:.2f}", f"at most {MOST_INPUT}", ratio <= MOST_INPUT
        )


class Server:
    def __init__(self, url: str, model: str) -> None:
        self.url, self.model = url, model
        self._client = openai.OpenAI(base_url=url, api_key="none", timeout=900)

    def ask(self, score: Score, system: str, user: str, schema: dict[str, Any] | None = None) -> str:
        """A plain prompt's reply."""
        shape: dict[str, Any] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        reply = self._client.chat.completions.create(
            model=self.model,
            messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
            temperature=0,
            max_tokens=400,
            **({"response_format": shape} if schema else {}),
        )
        score.spend(1, reply.usage.prompt_tokens, reply.usage.completion_tokens)
        return reply.choices[0].message.content or ""

    def run(
        self, score: Score, plan: dict[str, Any], most_tokens: int, **limits: int
    ) -> agentrun.Result[Any]:
        """A plan's Result, whether or not it failed."""
        model = {
            "name": f"openai:{self.model}",
            "base_url": self.url,
            "temperature": 0,
            "max_tokens": most_tokens,
        }
        try:
            result = agentrun.run(plan, model=model, limits=limits | {"requests": 1})
        except agentrun.RunFailed as failed:
            result = failed.result
        if not result.usage.output_tokens:
            raise SystemExit(f"the model gave no reply: {result.errors}")
        score.spend(result.usage.requests, result.usage.input_tokens, result.usage.output_tokens)
        return result

import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from benchmarks.peers.work import BRANCHES, add_one, pause, total


class Count(TypedDict):
    n: int


class Gathered(TypedDict):
    numbers: Annotated[list[int], operator.add]
    n: int


def _chain(size: int) -> StateGraph:
    async def step(state: Count) -> Count:
        return {"n": await add_one(state["n"])}

    return StateGraph(Count).add_sequence([(f"n{i}", step) for i in range(size)]).add_edge(START, "n0")


async def chain(size: int, store: str | None = None) -> object:
    config = {"recursion_limit": size + 10, "configurable": {"thread_id": "1"}}
    if store is None:
        return (await _chain(size).compile().ainvoke({"n": 0}, config))["n"]
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string(store) as saver:
        return (await _chain(size).compile(saver).ainvoke({"n": 0}, config))["n"]


async def _join(state: Gathered) -> Count:
    return {"n": await total(state["numbers"])}


async def fan_out(size: int) -> object:
    def adding(n: int) -> object:
        async def step(state: Gathered) -> dict[str, list[int]]:
            return {"numbers": [await add_one(n)]}

        return step

    graph = StateGraph(Gathered).add_node(_join)
    for i in range(size):
        graph.add_node(f"n{i}", adding(i)).add_edge(START, f"n{i}").add_edge(f"n{i}", "_join")
    return (await graph.compile().ainvoke({"numbers": []}))["n"]


async def each(size: int) -> object:
    async def one(state: Count) -> dict[str, list[int]]:
        return {"numbers": [await add_one(state["n"])]}

    graph = StateGraph(Gathered).add_node(one).add_node(_join).add_edge("one", "_join").add_edge("_join", END)
    graph.add_conditional_edges(START, lambda _: [Send("one", {"n": i}) for i in range(size)], ["one"])
    return (await graph.compile().ainvoke({"numbers": []}))["n"]


async def uneven() -> object:
    def pausing(seconds: float) -> object:
        async def step(state: Gathered) -> dict[str, list[int]]:
            return {"numbers": [await pause(0, seconds)]}

        return step

    graph = StateGraph(Gathered).add_node(_join)
    for b, branch in enumerate(BRANCHES):
        graph.add_sequence([(f"b{b}s{s}", pausing(seconds)) for s, seconds in enumerate(branch)])
        graph.add_edge(START, f"b{b}s0")
    graph.add_edge(["b0s1", "b1s1"], "_join")
    return (await graph.compile().ainvoke({"numbers": []}))["n"]


async def agent(url: str, turns: int) -> object:
    import openai
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    async with openai.DefaultAsyncHttpxClient() as http:
        model = ChatOpenAI(
            model="gpt-4.1",
            base_url=url,
            api_key="none",
            http_async_client=http,
            use_responses_api=False,
        )
        graph = create_agent(model, [add_one], system_prompt="Count.")
        state = await graph.ainvoke({"messages": [("user", "Go.")]}, {"recursion_limit": 3 * turns})
    return state["messages"][-1].content


if __name__ == "__main__":
    import asyncio

    print(asyncio.run(chain(1)))

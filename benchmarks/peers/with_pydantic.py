from itertools import pairwise

from pydantic_graph import GraphBuilder, StepContext, reduce_list_append

from benchmarks.peers.work import add_one, total


async def _step(context: StepContext[None, None, int]) -> int:
    return await add_one(context.inputs)


async def _join(context: StepContext[None, None, list[int]]) -> int:
    return await total(context.inputs)


async def chain(size: int) -> object:
    graph = GraphBuilder(input_type=int, output_type=int, auto_instrument=False)
    steps = [graph.step(_step, node_id=f"n{i}") for i in range(size)]
    for source, target in pairwise([graph.start_node, *steps, graph.end_node]):
        graph.add_edge(source, target)
    return await graph.build().run(inputs=0)


async def fan_out(size: int) -> object:
    def adding(n: int) -> object:
        async def step(context: StepContext[None, None, None]) -> int:
            return await add_one(n)

        return step

    graph = GraphBuilder(output_type=int, auto_instrument=False)
    steps = [graph.step(adding(i), node_id=f"n{i}") for i in range(size)]
    gather, join = graph.join(reduce_list_append, initial_factory=list), graph.step(_join)
    graph.add(graph.edge_from(graph.start_node).to(*steps), graph.edge_from(*steps).to(gather))
    graph.add(graph.edge_from(gather).to(join), graph.edge_from(join).to(graph.end_node))
    return await graph.build().run()


async def each(size: int) -> object:
    graph = GraphBuilder(input_type=list[int], output_type=int, auto_instrument=False)
    one, gather, join = (
        graph.step(_step),
        graph.join(reduce_list_append, initial_factory=list),
        graph.step(_join),
    )
    graph.add_mapping_edge(graph.start_node, one)
    for source, target in pairwise([one, gather, join, graph.end_node]):
        graph.add_edge(source, target)
    return await graph.build().run(inputs=list(range(size)))


async def agent(url: str, turns: int) -> object:
    import openai
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
        model = OpenAIChatModel("gpt-4.1", provider=OpenAIProvider(openai_client=client))
        counter = Agent(model, instructions="Count.", tools=[add_one])
        return (await counter.run("Go.", usage_limits=UsageLimits(request_limit=turns))).output

"""agentrun beside LangGraph, pydantic-graph and bare asyncio."""

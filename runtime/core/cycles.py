"""Tarjan's strongly connected components, without recursion, since a plan may be 100,000 Calls deep."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Vertex = TypeVar("Vertex")


def cycles_in(
    starts: Iterable[Vertex], edges: Callable[[Vertex], Iterable[Vertex]]
) -> Iterator[list[Vertex]]:
    """Each group of two or more vertices that all reach each other."""
    place: dict[Vertex, int] = {}
    lowest: dict[Vertex, int] = {}
    open_vertices: list[Vertex] = []
    path: list[tuple[Vertex, Iterator[Vertex]]] = []

    def enter(vertex: Vertex) -> None:
        place[vertex] = lowest[vertex] = len(open_vertices)
        open_vertices.append(vertex)
        path.append((vertex, iter(edges(vertex))))

    for start in starts:
        if start not in place:
            enter(start)
        while path:
            vertex, successors = path[-1]
            for successor in successors:
                if successor not in place:
                    enter(successor)
                    break
                if successor in lowest:
                    lowest[vertex] = min(lowest[vertex], place[successor])
            else:
                path.pop()
                if path:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[vertex])
                if lowest[vertex] == place[vertex]:
                    group = open_vertices[place[vertex] :]
                    del open_vertices[place[vertex] :]
                    for member in group:
                        del lowest[member]
                    if len(group) > 1:
                        yield group

"""Searching for a better or cheaper plan on rows that have right answers: `agentrun tune`.

A `Tuner` splits the rows in three. The first part gives examples. On the second, a `Search` races
`Candidate`s against the plan. The third is kept for one last measurement of the plan and the winner.

A `Bench` does all the measuring, each step as a stored batch. Every choice follows from those batches' results,
so the same command takes the same steps again, and pays only for those that aren't in the store.
"""

"""The scheduler and the Loop: all the rules of a run, as a state machine that does no I/O.

Theory of operation
-------------------

A `Run` is made from loaded plans (`Program`) and a `RunSpec`. A driver then repeats three steps:

1. `run.machine.advance()` runs the core until all of it is waiting, and gives back what came out.
2. The driver performs each *effect* among those: run an activity, ask a model, ask a person, run a hook.
3. `run.machine.resolve(key, outcome)` hands an effect's result in, whenever and in whatever order it comes.

The core reads no clock, file or random number, so the same outcomes in the same order give the same effects.
A resume is just a new `Run` whose effects are answered from the journal until that has no more. For this to
survive an edited plan, an effect's key is a digest of what it does, and not of where its Call is listed.

Inside, the states are written as coroutines. They await only a `Signal`, and `Machine` steps them itself.

    Run ─ Frame ─┬─ Graph ─ Node ─ Lifecycle ─ Invocation ─┬─ CallHooks
                 │                                         └─ Frame (a delegate)
                 └─ Loop ─ TurnExecution (each with a Graph of its own)

- A `Frame` executes one plan: first its written Calls, and then, for an agent, its `Loop`.
- A `Graph` holds one list of Calls. Each path that is read has a `Timeline` of the Calls that write it, and a
  reference is a `View`: the value after the writers that are listed before it. So a Call waits only for what it
  reads, and the result is that of running the list in order, however the effects are timed.
- A `Lifecycle` takes one Call through its conditions, items and rounds, and checks its writes. Each single use
  of the Tool is an `Invocation`: validated, shown to the Acts, approved, and then carried out.
- The `Loop` takes turns. A turn's Calls join a new Graph as they stream in, and their results and errors become
  the `History` that the next turn is shown.

`check.py` builds the same Graph without running it, to find a plan's mistakes from schemas alone.
"""

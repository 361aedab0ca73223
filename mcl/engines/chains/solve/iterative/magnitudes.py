"""The size of each entry of the solution of x = b + G x, however many powers of ten lie between them.

An iteration in doubles resolves only the entries within 14 digits of the largest. In z = log x the equations are
z = log(b + G exp z), which is convex, so Newton's method climbs to the solution from any z below it, and the range
does not matter. It is policy iteration for the control problem of Todorov (2006).
"""

from collections.abc import Callable

import numpy as np

from mcl.engines.chains.solve.iterative.bicgstab import Effort, Stalled, bicgstab
from mcl.engines.chains.solve.iterative.equations import Equations
from mcl.engines.chains.solve.iterative.multigrid import Level, multilevel
from mcl.engines.chains.solve.iterative.sweeps import Triangle, Triangles
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Numbers, Wide
from mcl.runtime.kernel import kernel, unsigned

NEAR = 5  # nats, by which the last step may raise an entry
MOST_STEPS = 50  # Many links of weight ε in series take ln(1/ε) of them.
ROUGHLY = 1e-3  # of its residual that each step's solve may leave
SAFE = 100  # nats by which a term may pass the entry that it adds to


def magnitudes(
    equations: Equations, given: Numbers, known: Wide, weights: Callable[[], Numbers], effort: Effort
) -> Wide:
    """An estimate from below, given one that may have zeros."""
    log_leaving = Wide.of(equations.leaving).log()
    links = [
        (half.rows, half.columns, Wide.of(half.data).log() - log_leaving[half.rows]) for half in equations.links[:2]
    ]
    first = Wide.of(given).log() - log_leaving
    logs = np.maximum(first, known.log())
    for _ in range(MOST_STEPS):
        while max(_raise_to_terms.sized(len(half[0]))(*half, logs) for half in links) >= SAFE:
            effort.spend(equations.links.work)
        logs += (step := _newton_step(links, first, logs, weights, effort))
        if np.abs(step).max() < NEAR:
            return Wide.from_log(logs)
    raise Stalled


def _newton_step(
    links: list[tuple[Ints, Ints, Floats]], first: Floats, logs: Floats, weights: Callable[[], Numbers], effort: Effort
) -> Floats:
    """A row of the Jacobian is that equation's terms, as shares of their total."""
    lower, upper = (
        Triangle(rows, columns, np.exp(data + (logs[columns] - logs[rows]))) for rows, columns, data in links
    )
    own, ones = np.exp(first - logs), np.ones(len(logs))
    totals = lower.add_product(upper.add_product(own.copy(), ones), ones)
    shares, shortfall = Triangles(lower, upper, len(logs)).scaled_rows(1 / totals), np.log(totals)

    def attempt() -> Floats:
        level = Level(shares)
        if effort.multilevel:
            level, _ = multilevel(shares, own / totals, ones, Wide.from_log(logs) * weights())
        return bicgstab(level, shortfall, ROUGHLY * np.abs(shortfall).max(), effort)[0]

    return effort.escalating(attempt)


@kernel
def _raise_to_terms(rows: Ints, columns: Ints, data: Floats, logs: Floats) -> float:
    """A sweep in logarithms that takes the largest term for the sum. Returns the most that it raised an entry."""
    most = 0.0
    for entry in range(len(rows)):
        term, row = data[entry] + logs[unsigned(columns[entry])], unsigned(rows[entry])
        if term > logs[row]:
            most, logs[row] = max(most, term - logs[row]), term
    return most

"""The sampler's inner loop. Each step handles one variable for a whole batch, in short loops without branches.

Every array is flat, so that the interpreter can be given memoryviews, which it reads far faster than numpy arrays.
"""

import math
from typing import Any

from mcl.runtime.kernel import inlined, kernel

# What a step does, as bits.
TERM = 1  # add a looked-up logarithm to the weight
MIX = 2  # its rows are the normalised product of several look-ups...
IN_LOGS = 4  # ...which hold logarithms, because the product could underflow
WEIGH = 8  # multiply the weight by that product's total
DRAW = 16
TALLY_ROWS = 32
TALLY_HITS = 64
BLEND = 128  # with MIX: the look-ups are added up, and the weight is divided by the chance of the state drawn

STEP = 7  # fields: action, variable, states, first look-up, end of look-ups, weight group, place in the totals
LOOKUP = 5  # fields: place in the values, first axis, end of axes, root in the nodes, depth


@kernel
def locate(lookups: Any, at: int, axes: Any, nodes: Any, states: Any, size: int, index: Any) -> None:
    """Where each draw's row starts: by strides in a table, or by descending a tree one level at a time."""
    count, root = len(index), lookups[at + 3]
    for draw in range(count):
        index[draw] = 0
    for axis in range(lookups[at + 1], lookups[at + 2]):
        column, stride = states[axes[2 * axis] * count :], axes[2 * axis + 1]
        for draw in range(count):
            index[draw] += column[draw] * stride
    if lookups[at + 4]:
        # A leaf is its own child, and tests a variable that is always 0.
        tested, first = nodes[2 * root :], nodes[2 * root + 1 :]
        for _ in range(lookups[at + 4]):
            for draw in range(count):
                node = 2 * index[draw]
                index[draw] = first[node] + states[tested[node] * count + draw]
        for draw in range(count):
            index[draw] *= size


@inlined
def include(column: Any, index: Any, mixed: Any, fresh: bool, adding: bool) -> None:
    """Multiply one table's entries into each draw's product, or add them to its sum."""
    if fresh:
        for draw in range(len(index)):
            mixed[draw] = column[index[draw]]
    elif adding:
        for draw in range(len(index)):
            mixed[draw] += column[index[draw]]
    else:
        for draw in range(len(index)):
            mixed[draw] *= column[index[draw]]


@kernel
def normalise(action: int, size: int, mixed: Any, sums: Any, logs: Any, count: int) -> None:
    """Scale each draw's row to total 1. With WEIGH, the logarithm of its total joins the draw's weight."""
    if action & IN_LOGS:
        for draw in range(count):
            top = -1e300
            for state in range(size):
                top = max(top, mixed[state * count + draw])
            for state in range(size):
                mixed[state * count + draw] = math.exp(mixed[state * count + draw] - top)
            if action & WEIGH:
                logs[draw] += top if top > -1e300 else 0.0
    for draw in range(count):
        sums[draw] = mixed[draw]
    for state in range(1, size):
        column = mixed[state * count :]
        for draw in range(count):
            sums[draw] += column[draw]
    if action & WEIGH:
        for draw in range(count):
            logs[draw] += math.log(sums[draw]) if sums[draw] > 0 else -math.inf
    for draw in range(count):
        sums[draw] = 1 / (sums[draw] + 1e-300)
    for state in range(size):
        column = mixed[state * count :]
        for draw in range(count):
            column[draw] *= sums[draw]


@inlined
def fill_uniforms(source: Any, shift: float, fresh: int, uniforms: Any, count: int) -> None:
    """`fresh` uniforms, turned round the unit circle by `shift`, and then their antithetic partners."""
    for draw in range(fresh):
        turned = source[draw] + shift
        uniforms[draw] = turned - 1 if turned >= 1 else turned
    partners = uniforms[fresh:]
    for draw in range(count - fresh):
        partners[draw] = 1 - uniforms[draw]


@kernel
def invert(rows: Any, stride: int, size: int, index: Any, uniforms: Any, drawn: Any) -> None:
    """The inverse CDF: a draw's state is the number of probabilities that can be taken from its uniform."""
    for draw in range(len(index)):
        left = uniforms[draw] - rows[index[draw]]
        uniforms[draw], drawn[draw] = left, left >= 0
    for state in range(1, size - 1):
        column = rows[state * stride :]
        for draw in range(len(index)):
            left = uniforms[draw] - column[index[draw]]
            uniforms[draw] = left
            drawn[draw] += left >= 0


@kernel
def tally_rows(rows: Any, stride: int, size: int, index: Any, weights: Any, totals: Any) -> None:
    """totals[s] = the sum over draws of weight * P(s | the draw's row): a Rao-Blackwellised count."""
    for state in range(size):
        column, total = rows[state * stride :], 0.0
        for draw in range(len(index)):
            total += weights[draw] * column[index[draw]]
        totals[state] = total


@kernel
def run_steps(
    steps: Any,
    lookups: Any,
    axes: Any,
    nodes: Any,
    values: Any,
    pool: Any,
    starts: Any,
    shifts: Any,
    fresh: int,
    states: Any,
    index: Any,
    spare: Any,
    mixed: Any,
    weights: Any,
    totals: Any,
    probed: int,
    probes: Any,
) -> None:
    """Run steps on a batch of len(index) draws. `weights` has a row per group: logarithms to add to, or plain to tally.

    Variable v takes its uniforms from `pool` at `starts[v]`. For the first `probed` draws, `probes` gets two more
    sums per state, of w²y and w²y², from which the variance of independent draws is found.
    """
    count = len(index)
    for step in range(0, len(steps), STEP):
        action, variable, size, place = steps[step], steps[step + 1], steps[step + 2], steps[step + 6]
        weight, drawn = weights[steps[step + 5] * count :], states[variable * count :]
        rows, stride = values, 1
        for lookup in range(steps[step + 3], steps[step + 4]):
            locate(lookups, lookup * LOOKUP, axes, nodes, states, size, index)
            rows = values[lookups[lookup * LOOKUP] :]
            if action & MIX:
                for state in range(size):
                    adding = action & (IN_LOGS | BLEND) > 0
                    include(rows[state:], index, mixed[state * count :], lookup == steps[step + 3], adding)
        if action & TERM:
            include(rows, index, weight, False, True)
        if action & MIX:
            normalise(action, size, mixed, spare, weight, count)
            rows, stride = mixed, count
            for draw in range(count):
                index[draw] = draw
        if action & DRAW:
            fill_uniforms(pool[starts[variable] :], shifts[variable], fresh, spare, count)
            invert(rows, stride, size, index, spare, drawn)
        if action & BLEND:
            for draw in range(count):
                weight[draw] -= math.log(mixed[int(drawn[draw]) * count + draw] + 1e-300)
        if action & TALLY_ROWS:
            tally_rows(rows, stride, size, index, weight, totals[place:])
            for state in range(size):
                once, twice = 0.0, 0.0
                for draw in range(probed):
                    part = weight[draw] * rows[state * stride + index[draw]]
                    once += part * weight[draw]
                    twice += part * part
                probes[2 * (place + state)], probes[2 * (place + state) + 1] = once, twice
        if action & TALLY_HITS:
            own = totals[place:]
            for draw in range(count):
                own[drawn[draw]] += weight[draw]
            for draw in range(probed):
                probes[2 * (place + drawn[draw])] += weight[draw] * weight[draw]
                probes[2 * (place + drawn[draw]) + 1] += weight[draw] * weight[draw]

"""The kernels that turn an elimination order into steps, and give every table its place in one array.

The steps are Shenoy-Shafer propagation, two tables at a time: Shenoy, "Binary join trees for computing marginals in the
Shenoy-Shafer architecture", 1997.
"""

import numpy as np

from mcl.engines.networks.ordering import KEPT, MAXIMISED, SUMMED
from mcl.numerics.arrays import Ints
from mcl.runtime import thresholds
from mcl.runtime.kernel import allocating_kernel, kernel

TRACED = KEPT + 1  # marks a step that makes no table, but reads back the states at which a product was largest
# A row of `tables`: where its nodes start in `scopes`, how many they are, its cells, and where those start.
SCOPE, AXES, SIZE, PLACE = range(4)
# A row of `steps`: OUT = LEFT × RIGHT, with the nodes that OUT lacks removed as the op says, in WORK multiplications.
OUT, LEFT, RIGHT, WORK, ELIMINATION_OP = range(5)
# The entries of `used`. The tables are the factors, then the number 1, then the outcome of each step in turn.
# The first RESERVED cells hold the factors, the number 1 and the marginals.
STEPS, SCOPES, UNIT, ROOT, RESERVED, CELLS, TOTAL_WORK = range(7)


@allocating_kernel
def lay_out(
    sizes: Ints, scope_start: Ints, scope: Ints, order: Ints, elimination_ops: Ints, marginals: bool,
    tables: Ints, scopes: Ints, steps: Ints, used: Ints,
) -> None:  # fmt: skip
    """Fill the arrays of a Plan."""
    unit = used[UNIT] = len(scope_start) - 1
    for place in range(len(scope)):
        scopes[place] = scope[place]
    used[SCOPES] = len(scope)
    for table in range(unit + 1):
        first, last = scope_start[table], scope_start[min(table + 1, unit)]
        size = 1
        for place in range(first, last):
            size *= sizes[scope[place]]
        tables[table, SCOPE], tables[table, AXES], tables[table, SIZE] = first, last - first, size
        tables[table, PLACE] = used[RESERVED]
        used[RESERVED] += size
    _collect(sizes, order, elimination_ops, tables, scopes, steps, used)
    used[ROOT] = unit + used[STEPS]
    if marginals:
        _distribute(sizes, tables, scopes, steps, used)
    for step in range(used[ROOT] - unit - 1, -1, -1):
        if steps[step, ELIMINATION_OP] == MAXIMISED:
            out = _add_step(tables, steps, used, steps[step, LEFT], steps[step, RIGHT], 0)
            steps[used[STEPS] - 1, ELIMINATION_OP] = TRACED
            tables[out, SCOPE], tables[out, AXES], tables[out, SIZE], tables[out, PLACE] = 0, 0, 0, 0
    used[CELLS] = place_tables(tables, steps[: used[STEPS]], used[ROOT], used[RESERVED], thresholds.WORTH_REUSING)


@kernel
def _add_step(tables: Ints, steps: Ints, used: Ints, left: int, right: int, work: int) -> int:
    """Plan the product of two tables, the larger on the left, and return the number of the table that it makes."""
    step = used[STEPS]
    out = used[UNIT] + 1 + step
    if tables[left, SIZE] < tables[right, SIZE]:
        left, right = right, left
    steps[step, OUT], steps[step, LEFT], steps[step, RIGHT] = out, left, right
    steps[step, WORK], steps[step, ELIMINATION_OP], tables[out, PLACE] = work, SUMMED, -1
    used[STEPS] += 1
    used[TOTAL_WORK] += work
    return int(out)


@allocating_kernel
def _collect(
    sizes: Ints, order: Ints, elimination_ops: Ints, tables: Ints, scopes: Ints, steps: Ints, used: Ints
) -> None:
    """Eliminate bucket by bucket. A last bucket, past those of the nodes, multiplies whatever is left."""
    unit, final = used[UNIT], 0
    rank, uses, marked = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    for place in range(len(order)):
        rank[order[place]] = place
        final += elimination_ops[order[place]] != KEPT
    for place in range(used[SCOPES]):
        uses[scopes[place]] += 1
    # Each bucket is a linked list of tables, counted from 1.
    heads, following, window = (
        np.zeros(final + 1, np.int64),
        np.zeros(len(tables), np.int64),
        np.zeros(thresholds.WINDOW, np.int64),
    )
    for table in range(unit + 1):
        bucket = final
        for place in range(tables[table, SCOPE], tables[table, SCOPE] + tables[table, AXES]):
            bucket = min(bucket, rank[scopes[place]])
        following[table], heads[bucket] = heads[bucket], table + 1

    for bucket in range(final + 1):
        held, elimination_op = 0, elimination_ops[order[bucket]] if bucket < final else KEPT
        while heads[bucket] or held:
            while heads[bucket] and held < thresholds.WINDOW:
                window[held] = heads[bucket] - 1
                heads[bucket] = following[window[held]]
                held += 1
            alone = held == 1
            work = _choose_pair(sizes, tables, scopes, window, held, marked)
            left, right = window[held - 1], unit if alone else window[held - 2]
            held -= 1 if alone else 2
            out = _add_step(tables, steps, used, left, right, work)
            steps[used[STEPS] - 1, ELIMINATION_OP] = elimination_op
            _shape_product(sizes, elimination_ops, rank, uses, tables, scopes, steps[used[STEPS] - 1], used)
            if bucket < final and uses[order[bucket]] == 0:
                onward = min(rank[scopes[tables[out, SCOPE]]], final) if tables[out, AXES] else final
                following[out], heads[onward] = heads[onward], out + 1
            elif not alone:
                window[held] = out
                held += 1


@kernel
def _choose_pair(sizes: Ints, tables: Ints, scopes: Ints, window: Ints, held: int, marked: Ints) -> int:
    """Move to the end of the window its smallest table and the partner that it enlarges least. Return their work."""
    for place in range(held - 1):
        if tables[window[place], SIZE] < tables[window[held - 1], SIZE]:
            window[place], window[held - 1] = window[held - 1], window[place]
    smallest = window[held - 1]
    for place in range(tables[smallest, SCOPE], tables[smallest, SCOPE] + tables[smallest, AXES]):
        marked[scopes[place]] = smallest + 1
    least = tables[smallest, SIZE]
    for place in range(held - 2, -1, -1):
        table, work = window[place], tables[smallest, SIZE]
        for axis in range(tables[table, SCOPE], tables[table, SCOPE] + tables[table, AXES]):
            if marked[scopes[axis]] != smallest + 1:
                work *= sizes[scopes[axis]]
        if place == held - 2 or work < least:
            window[place], window[held - 2], least = window[held - 2], table, work
    return int(least)


@kernel
def _shape_product(
    sizes: Ints, elimination_ops: Ints, rank: Ints, uses: Ints, tables: Ints, scopes: Ints, step: Ints, used: Ints
) -> None:
    """Give a product its nodes: all but those that no other table holds, which the step removes as it multiplies.

    Sorting them by rank lays every large table out alike, so that a step walks through its three tables in order.
    """
    first = last = used[SCOPES]
    for side in range(LEFT, RIGHT + 1):
        for axis in range(tables[step[side], SCOPE], tables[step[side], SCOPE] + tables[step[side], AXES]):
            node, place = scopes[axis], last
            uses[node] -= 1
            while place > first and rank[scopes[place - 1]] > rank[node]:
                place -= 1
            if place == first or scopes[place - 1] != node:
                for moved in range(last, place, -1):
                    scopes[moved] = scopes[moved - 1]
                scopes[place] = node
                last += 1
    size = 1
    for place in range(first, last):
        node = scopes[place]
        if uses[node] or elimination_ops[node] != step[ELIMINATION_OP] or elimination_ops[node] == KEPT:
            scopes[used[SCOPES]] = node
            used[SCOPES] += 1
            uses[node] += 1
            size *= sizes[node]
    tables[step[OUT], SCOPE], tables[step[OUT], AXES], tables[step[OUT], SIZE] = first, used[SCOPES] - first, size


@allocating_kernel
def _distribute(sizes: Ints, tables: Ints, scopes: Ints, steps: Ints, used: Ints) -> None:
    """Add the way back down, and a marginal for each node that is not barren, side by side after the number 1.

    A table's outside is the product of all the rest, summed down to its nodes. Table times outside is their marginal.
    """
    unit, root, collected = used[UNIT], used[ROOT], used[STEPS]
    host, price = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    for step in range(collected):
        for side in range(LEFT, RIGHT + 1):
            table = steps[step, side]
            cost = tables[table, SIZE] + (steps[step, WORK] if table < unit else 0)  # a factor needs no outside else
            for axis in range(tables[table, SCOPE], tables[table, SCOPE] + tables[table, AXES]):
                if price[scopes[axis]] == 0 or cost < price[scopes[axis]]:
                    host[scopes[axis]], price[scopes[axis]] = table, cost
    needed, outside = np.zeros(root + 1, np.int64), np.zeros(root + 1, np.int64)
    places = np.zeros(len(sizes), np.int64)
    for node in range(len(sizes)):
        places[node] = used[RESERVED]
        used[RESERVED] += sizes[node]
        if sizes[node] > 1:
            needed[host[node]] = 1
        elif sizes[node] == 1:
            out = _add_step(tables, steps, used, unit, unit, sizes[node])
            tables[out, SCOPE], tables[out, AXES], tables[out, SIZE], tables[out, PLACE] = 0, 0, 1, places[node]
    for step in range(collected):
        needed[steps[step, OUT]] |= needed[steps[step, LEFT]] | needed[steps[step, RIGHT]]

    outside[root] = unit
    for step in range(collected - 1, -1, -1):
        for side in range(RIGHT, LEFT - 1, -1):
            table, other = steps[step, side], steps[step, LEFT + RIGHT - side]
            if not needed[table]:
                continue
            outside[table] = _add_step(tables, steps, used, outside[steps[step, OUT]], other, steps[step, WORK])
            for column in range(PLACE):
                tables[outside[table], column] = tables[table, column]
            for axis in range(tables[table, SCOPE], tables[table, SCOPE] + tables[table, AXES]):
                node = scopes[axis]
                if host[node] == table:
                    out = _add_step(tables, steps, used, table, outside[table], tables[table, SIZE])
                    tables[out, SCOPE], tables[out, AXES] = axis, 1
                    tables[out, SIZE], tables[out, PLACE] = sizes[node], places[node]


@allocating_kernel
def place_tables(tables: Ints, steps: Ints, root: int, reserved: int, large: int) -> int:
    """Give each table that has no place its cells, and count them all.

    A `large` table takes the first gap among those that are still to be read.
    """
    last_read, live, count = np.zeros(len(tables), np.int64), np.zeros(len(tables), np.int64), 0
    floor = reserved
    for step in range(len(steps)):
        out = steps[step, OUT]
        last_read[steps[step, LEFT]], last_read[steps[step, RIGHT]] = step, step
        if tables[out, PLACE] < 0 and tables[out, SIZE] < large:
            tables[out, PLACE] = floor
            floor += tables[out, SIZE]
    cells, last_read[root] = floor, len(steps)  # The root is read after the last step.
    for step in range(len(steps)):
        out = steps[step, OUT]
        if tables[out, PLACE] >= 0:
            continue
        before, count = count, 0
        for index in range(before):
            if last_read[live[index]] >= step:
                live[count] = live[index]
                count += 1
        place, index = floor, 0
        while index < count and tables[live[index], PLACE] - place < tables[out, SIZE]:
            place = tables[live[index], PLACE] + tables[live[index], SIZE]
            index += 1
        for moved in range(count, index, -1):
            live[moved] = live[moved - 1]
        live[index], tables[out, PLACE] = out, place
        count += 1
        cells = max(cells, place + tables[out, SIZE])
    return int(cells)

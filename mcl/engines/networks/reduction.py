"""The kernels behind `problem`: which nodes matter, which states are possible, and the tables cut down to those.

States are ruled out by arc consistency: Mackworth, "Consistency in networks of relations", 1977.
"""

import numpy as np

from mcl.numerics.arrays import Array, Bools, Ints
from mcl.runtime.kernel import allocating_kernel, kernel, unsigned

BARREN, KEPT, CUT = 0, 1, 2


@allocating_kernel
def reduce_tables(
    offsets: Ints, start: Ints, members: Ints, table_start: Ints, parents_first: Ints, tables: Array,
    found: Ints, weights: Array, wanted: Ints,
    sizes: Ints, possible: Bools, scope_start: Ints, scope: Ints, value_start: Ints, values: Array, owners: Ints,
) -> int:  # fmt: skip
    """Fill the arrays of a Problem. Return the number of factors, or -1 where some node has no state left.

    `found` has each finding's node, as its bitwise complement for an intervention; `weights` has their likelihoods.
    """
    count = len(sizes)
    role = np.zeros(count, np.int64)
    for node in wanted:
        role[node] = KEPT
    for code in found:
        node = max(code, ~code)
        role[node] = max(role[node], CUT if code < 0 else KEPT)
    for place in range(count - 1, -1, -1):
        node = parents_first[place]
        if role[node] == KEPT:
            for link in range(start[node], start[node + 1] - 1):
                role[members[link]] = max(role[members[link]], KEPT)
        if role[node] != BARREN:
            sizes[node] = offsets[node + 1] - offsets[node]
            for state in range(offsets[node], offsets[node + 1]):
                possible[state] = True

    at = 0
    for code in found:
        node = max(code, ~code)
        for state in range(offsets[node], offsets[node + 1]):
            if possible[state] and weights[at] == 0:
                possible[state] = False
                sizes[node] -= 1
            at += 1
        if sizes[node] == 0:
            return -1
    if not _propagate(offsets, start, members, table_start, parents_first, tables, role, sizes, possible):
        return -1

    made = scope_start[0]  # 0, but a literal would compile a second copy of each callee
    for node in parents_first:
        if role[node] == KEPT:
            family, table = members[start[node] : start[node + 1]], tables[table_start[node] : table_start[node + 1]]
            _slice(family, table, offsets, sizes, possible, made, scope_start, scope, value_start, values)
            owners[made] = node
            made += 1
    at = 0
    alone = np.zeros(1, np.int64)
    for code in found:
        node = alone[0] = max(code, ~code)
        end = at + offsets[node + 1] - offsets[node]
        _slice(alone, weights[at:end], offsets, sizes, possible, made, scope_start, scope, value_start, values)
        at = end
        needed = code < 0 and sizes[node] > 1  # a node that is cut has no table to hold it
        for entry in range(value_start[made], value_start[made + 1]):
            needed = needed or values[entry] != 1
        if needed:
            owners[made] = -1
            made += 1
    return int(made)


@allocating_kernel
def _propagate(
    offsets: Ints, start: Ints, members: Ints, table_start: Ints, parents_first: Ints, tables: Array,
    role: Ints, sizes: Ints, possible: Bools,
) -> bool:  # fmt: skip
    """Remove each state that some table gives no positive entry, until none is left to remove (arc consistency)."""
    count = len(sizes)
    first_use, next_use = np.zeros(count, np.int64), np.zeros((len(members) + 1, 2), np.int64)
    queue, queued, waiting = np.zeros(count, np.int64), np.zeros(count, np.bool_), 0
    for node in parents_first:
        if role[node] == KEPT and _has_zero(tables, table_start[node], table_start[node + 1]):
            queue[waiting], queued[node] = node, True
            waiting += 1
            for link in range(start[node], start[node + 1]):
                next_use[link + 1, 0], next_use[link + 1, 1] = first_use[members[link]], node
                first_use[members[link]] = link + 1
    supported, cursor = np.zeros(len(possible), np.bool_), np.zeros(count, np.int64)
    head = 0
    while waiting:
        node = queue[head]
        head, waiting = (head + 1) % count, waiting - 1
        family, table = members[start[node] : start[node + 1]], tables[table_start[node] : table_start[node + 1]]
        _mark_supported(family, table, offsets, sizes, possible, supported, cursor)
        for member in family:
            before = sizes[member]
            for state in range(offsets[member], offsets[member + 1]):
                if possible[state] and not supported[state]:
                    possible[state] = False
                    sizes[member] -= 1
                supported[state] = False
            if sizes[member] == 0:
                return False
            use = first_use[member] if sizes[member] < before else 0
            while use:
                use, other = next_use[use, 0], next_use[use, 1]
                if not queued[other]:
                    queue[(head + waiting) % count], queued[other] = other, True
                    waiting += 1
        queued[node] = False
    return True


@kernel
def _has_zero(tables: Array, first: int, last: int) -> bool:
    """Only a table with a zero can rule a state out."""
    for entry in range(unsigned(first), unsigned(last)):  # noqa: SIM110  # numba cannot compile the generator
        if tables[entry] == 0:
            return True
    return False


@kernel
def _mark_supported(
    family: Ints, table: Array, offsets: Ints, sizes: Ints, possible: Bools, supported: Bools, cursor: Ints
) -> None:
    """Mark the states that take part in a positive entry whose states are all possible."""
    parents = len(family) - 1
    own, width = offsets[family[parents]], offsets[family[parents] + 1] - offsets[family[parents]]
    missing = 0
    for axis in range(parents + 1):
        cursor[axis] = offsets[family[axis]]
        missing += sizes[family[axis]]
    for row in range(0, len(table), width):
        allowed, positive = True, False
        for axis in range(parents):
            allowed = allowed and possible[cursor[axis]]
        if allowed:
            for state in range(width):
                if table[row + state] != 0 and possible[own + state]:
                    positive = True
                    if not supported[own + state]:
                        supported[own + state] = True
                        missing -= 1
        if positive:
            for axis in range(parents):
                if not supported[cursor[axis]]:
                    supported[cursor[axis]] = True
                    missing -= 1
            if missing == 0:
                return
        for axis in range(parents - 1, -1, -1):
            cursor[axis] += 1
            if cursor[axis] < offsets[family[axis] + 1]:
                break
            cursor[axis] = offsets[family[axis]]


@kernel
def _slice(
    family: Ints, table: Array, offsets: Ints, sizes: Ints, possible: Bools,
    factor: int, scope_start: Ints, scope: Ints, value_start: Ints, values: Array,
) -> None:  # fmt: skip
    """Write one factor: the table without its impossible states, and without the parents that make no difference."""
    out = values[value_start[factor] :]
    source, blocks, stride, axes = table, 1, len(table), scope_start[factor]
    # Axis by axis, the entries close up towards the front of `out`, so no write overtakes a read.
    for node in family:
        width = offsets[node + 1] - offsets[node]
        stride //= width
        if sizes[node] < width:
            for block in range(blocks):
                to = block * sizes[node] * stride
                for state in range(width):
                    if possible[offsets[node] + state]:
                        _copy(source, (block * width + state) * stride, out, to, stride)
                        to += stride
            source = out
        blocks *= sizes[node]
    if blocks == len(table):
        for entry in range(blocks):
            out[entry] = table[entry]
    blocks, stride = 1, blocks
    for node in family:
        width = sizes[node]
        stride //= width
        if width == 1:
            continue
        if node != family[-1] and _is_flat(out[: blocks * width * stride], width, stride):
            for block in range(blocks):
                _copy(out, block * width * stride, out, block * stride, stride)
        else:
            scope[axes] = node
            axes += 1
            blocks *= width
    scope_start[factor + 1], value_start[factor + 1] = axes, value_start[factor] + blocks


@kernel
def _copy(source: Array, at: int, target: Array, to: int, length: int) -> None:
    """target[to:] = source[at:] for `length` entries."""
    for place in range(length):
        target[to + place] = source[at + place]


@kernel
def _is_flat(values: Array, width: int, stride: int) -> bool:
    """Whether an array of shape (-1, width, stride) is constant along its middle axis."""
    for block in range(0, len(values), width * stride):
        for entry in range(block, block + (width - 1) * stride):
            if values[entry] != values[entry + stride]:
                return False
    return True

"""The kernels that run a plan's steps: multiply two tables and sum or maximise, without storing the product.

A step is cut into tiles. A tile covers the fastest axes of the outcome and of the nodes being removed, and the offsets
of its entries in both operands are listed once per step, so that short axes still make long loops.
"""

import math
from typing import Any

import numpy as np

from mcl.engines.networks.junction.layout import (
    AXES,
    ELIMINATION_OP,
    LEFT,
    OUT,
    PLACE,
    RIGHT,
    SCOPE,
    SIZE,
    TRACED,
    WORK,
)
from mcl.engines.networks.ordering import MAXIMISED
from mcl.numerics.arrays import Array, Ints
from mcl.runtime import thresholds
from mcl.runtime.kernel import allocating_kernel, kernel

# A row of `ranges`: a table's positive entries lie from 2^LOW to 2^HIGH, and it stands for itself times 2^SCALE.
LOW, HIGH, SCALE = range(3)
SAFE_EXPONENT = 960
UNMEASURED = -10 * SAFE_EXPONENT

# A row of `axes`, fastest first, those of the outcome before those removed. Columns 0 and 1 are the operands' strides.
_NODE, _LENGTH, _DIGIT = 2, 3, 4


@allocating_kernel
def run_steps(
    sizes: Ints, tables: Ints, scopes: Ints, steps: Ints, cells: Array, powers: Ints, zero: Any, ranges: Ints,
    first: int, grain: int,
) -> int:  # fmt: skip
    """Run steps from `first`, and return the one that the caller must run: it is large or traced, or many have run.

    Doubles have `ranges`, and are scaled as needed; the result is -1 if no scale would do. Wide numbers have `powers`.
    """
    axes, offsets = _scratch(sizes)
    done = 0
    for index in range(first, len(steps)):
        step = steps[index]
        if step[ELIMINATION_OP] == TRACED:
            return index
        if len(ranges) and not _make_safe(tables, step, cells, ranges):
            return -1
        done += step[WORK]
        if step[WORK] >= grain or done >= 64 * grain:
            return index
        piece = index - index  # 0, but a literal would compile a second copy of the callee
        _multiply(sizes, tables, scopes, step, cells, powers, zero, piece, piece + 1, axes, offsets)
    return len(steps)


@allocating_kernel
def run_piece(
    sizes: Ints, tables: Ints, scopes: Ints, step: Ints, cells: Array, powers: Ints, zero: Any,
    piece: int, pieces: int,
) -> None:  # fmt: skip
    """Run part of one step. Parts that add to the same entries must run one after another, in order."""
    axes, offsets = _scratch(sizes)
    _multiply(sizes, tables, scopes, step, cells, powers, zero, piece, pieces, axes, offsets)


@allocating_kernel
def _scratch(sizes: Ints) -> tuple[Ints, Array]:
    """The `axes` and `offsets` that `_multiply` works in."""
    room = thresholds.LARGEST_TILE
    for size in sizes:
        room = max(room, size)
    # Rows 0 and 1 are for the entries kept, 2 and 3 for those removed. Unsigned indices need no test for wrapping.
    return np.empty((64, 5), np.int64), np.empty((4, room + 8), np.uint64)


@kernel
def _make_safe(tables: Ints, step: Ints, cells: Array, ranges: Ints) -> bool:
    """Make sure that a step can neither underflow nor overflow. Entries are looked at only when the bounds fail."""
    out, left, right = step[OUT], step[LEFT], step[RIGHT]
    terms = math.frexp(step[WORK] / tables[out, SIZE])[1]
    for attempt in range(2):
        for column in range(3):
            ranges[out, column] = ranges[left, column] + ranges[right, column]
        ranges[out, HIGH] += terms
        if ranges[out, LOW] >= -SAFE_EXPONENT and ranges[out, HIGH] <= SAFE_EXPONENT:
            return True
        if attempt == 0:
            for table in (left, right):
                _centre(cells[tables[table, PLACE] : tables[table, PLACE] + tables[table, SIZE]], ranges[table])
    return False


@kernel
def _centre(entries: Array, known: Ints) -> None:
    """Measure a table, and scale it by a power of two, which is exact, if its range lies far from 1."""
    least, most = np.inf, 0.0
    for entry in entries:
        least, most = min(least, entry if entry > 0 else np.inf), max(most, entry)
    low, high = (math.frexp(least)[1] - 1, math.frexp(most)[1]) if most > 0 else (0, 0)
    shift = min(-((low + high) // 2), SAFE_EXPONENT)
    if abs(shift) < 64 or high - low > 2 * SAFE_EXPONENT:
        shift = 0
    if shift:
        factor = math.ldexp(1.0, shift)
        for place in range(len(entries)):
            entries[place] *= factor
    known[LOW], known[HIGH], known[SCALE] = low + shift, high + shift, known[SCALE] - shift


@kernel
def _list_axes(sizes: Ints, tables: Ints, scopes: Ints, step: Ints, axes: Ints) -> int:
    """List the nodes of a step's tables, the output's first, each with its length and its stride in both operands."""
    count = 0
    for side in range(OUT, RIGHT + 1):
        start, stride = tables[step[side], SCOPE], 1
        for place in range(start + tables[step[side], AXES] - 1, start - 1, -1):
            node, axis = scopes[place], 0
            while axis < count and axes[axis, _NODE] != node:
                axis += 1
            if axis == count:
                axes[axis, 0], axes[axis, 1], axes[axis, _NODE], axes[axis, _LENGTH] = 0, 0, node, sizes[node]
                count += 1
            if side != OUT:
                axes[axis, side - LEFT] = stride
                stride *= sizes[node]
    return count


@kernel
def _multiply(
    sizes: Ints, tables: Ints, scopes: Ints, step: Ints, cells: Array, powers: Ints, zero: Any,
    piece: int, pieces: int, axes: Ints, offsets: Array,
) -> None:  # fmt: skip
    """One piece of out[kept] = sum or max over the removed nodes of left * right, in tiles that fit the cache."""
    count, kept_axes = _list_axes(sizes, tables, scopes, step, axes), tables[step[OUT], AXES]
    for row in range(4):
        offsets[row, 0] = 0
    # Grow the tile by whichever next axis lies closer together in memory. `run` entries are adjacent in each operand,
    # or else one entry of it serves them all.
    kept, removed, run, next_kept, next_removed = 1, 1, 1, 0, kept_axes
    while kept * removed < thresholds.TILE and (next_kept < kept_axes or next_removed < count):
        keeping = next_removed == count
        if next_kept < kept_axes and not keeping:
            closer = max(axes[next_kept, 0], axes[next_kept, 1]) <= max(axes[next_removed, 0], axes[next_removed, 1])
            keeping = kept < 4 or (closer and (removed >= 4 or kept < thresholds.TILE // 8))
        axis, row, listed = (next_kept, 0, kept) if keeping else (next_removed, 2, removed)
        length = axes[axis, _LENGTH]
        if listed > 1 and listed * length > thresholds.LARGEST_TILE:
            break
        for side in range(2):
            for entry in range(listed * (length - 1)):
                offsets[row + side, listed + entry] = offsets[row + side, entry] + np.uint64(axes[axis, side])
        if keeping:
            left_runs, right_runs = axes[0, 0] == 1, axes[0, 1] == 1
            if run == kept and axes[axis, 0] == left_runs * run and axes[axis, 1] == right_runs * run:
                run *= length if left_runs or right_runs else 1
            kept, next_kept = kept * length, next_kept + 1
        else:
            removed, next_removed = removed * length, next_removed + 1

    # The tiles that add to the same entries come one after another, so that those stay in the cache.
    blocks, rounds = tables[step[OUT], SIZE] // kept, 1
    for axis in range(next_removed, count):
        rounds *= axes[axis, _LENGTH]
    parts, unit = (blocks, rounds) if blocks >= pieces else (blocks * rounds, 1)
    first = (parts // pieces * piece + min(piece, parts % pieces)) * unit
    last = first + (parts // pieces + (piece < parts % pieces)) * unit
    left, right, rest = tables[step[LEFT], PLACE], tables[step[RIGHT], PLACE], first
    outer = count - next_removed + kept_axes - next_kept
    for digit in range(outer):
        axis = next_removed + digit if next_removed + digit < count else next_kept + next_removed + digit - count
        rest, axes[axis, _DIGIT] = divmod(rest, axes[axis, _LENGTH])
        left, right = left + axes[axis, _DIGIT] * axes[axis, 0], right + axes[axis, _DIGIT] * axes[axis, 1]
    to, turn = tables[step[OUT], PLACE] + first // rounds * kept, first % rounds

    for _ in range(first, last):
        at, x, y = np.uint64(to), np.uint64(left), np.uint64(right)
        if turn == 0:
            for entry in range(kept):
                cells[at + np.uint64(entry)] = zero
        if len(powers):
            _wide_tile(cells, powers, at, x, y, offsets, kept, removed, step[ELIMINATION_OP] == MAXIMISED)
        elif step[ELIMINATION_OP] == MAXIMISED:
            _max_tile(cells, at, x, y, offsets, kept, removed)
        elif run >= thresholds.WORTH_VECTORS:
            _vector_tile(cells, at, x, y, offsets, kept, removed, run, axes[0, 0] == 1, axes[0, 1] == 1)
        else:
            _sum_tile(cells, at, x, y, offsets, kept, removed, zero)
        to, turn = (to + kept, 0) if turn + 1 == rounds else (to, turn + 1)
        for digit in range(outer):
            axis = next_removed + digit if next_removed + digit < count else next_kept + next_removed + digit - count
            move = 1 if axes[axis, _DIGIT] + 1 < axes[axis, _LENGTH] else -axes[axis, _DIGIT]
            axes[axis, _DIGIT] += move
            left, right = left + move * axes[axis, 0], right + move * axes[axis, 1]
            if move == 1:
                break


@kernel
def _sum_tile(cells: Array, to: Any, x: Any, y: Any, offsets: Array, kept: int, removed: int, zero: Any) -> None:
    """Four sums at a time, so that no addition waits for the one before it."""
    for group in range(kept // 4):
        entry = 4 * group
        x0, y0 = x + offsets[0, entry], y + offsets[1, entry]
        x1, y1 = x + offsets[0, entry + 1], y + offsets[1, entry + 1]
        x2, y2 = x + offsets[0, entry + 2], y + offsets[1, entry + 2]
        x3, y3 = x + offsets[0, entry + 3], y + offsets[1, entry + 3]
        sum0 = sum1 = sum2 = sum3 = zero
        for term in range(removed):
            dx, dy = offsets[2, term], offsets[3, term]
            sum0 += cells[x0 + dx] * cells[y0 + dy]
            sum1 += cells[x1 + dx] * cells[y1 + dy]
            sum2 += cells[x2 + dx] * cells[y2 + dy]
            sum3 += cells[x3 + dx] * cells[y3 + dy]
        cells[to + np.uint64(entry)] += sum0
        cells[to + np.uint64(entry + 1)] += sum1
        cells[to + np.uint64(entry + 2)] += sum2
        cells[to + np.uint64(entry + 3)] += sum3
    for entry in range(kept - kept % 4, kept):
        x0, y0, sum0 = x + offsets[0, entry], y + offsets[1, entry], zero
        for term in range(removed):
            sum0 += cells[x0 + offsets[2, term]] * cells[y0 + offsets[3, term]]
        cells[to + np.uint64(entry)] += sum0


@kernel
def _vector_tile(
    cells: Array, to: Any, x: Any, y: Any, offsets: Array, kept: int, removed: int,
    run: int, left_runs: bool, right_runs: bool,
) -> None:  # fmt: skip
    """Add whole runs at a time, and skip those that a zero multiplies."""
    for group in range(kept // run):
        entry = group * run
        at = to + np.uint64(entry)
        for term in range(removed):
            first, second = x + offsets[0, entry] + offsets[2, term], y + offsets[1, entry] + offsets[3, term]
            if left_runs and right_runs:
                for place in range(run):
                    along = np.uint64(place)
                    cells[at + along] += cells[first + along] * cells[second + along]
                continue
            start, factor = (first, cells[second]) if left_runs else (second, cells[first])
            if factor != 0:
                for place in range(run):
                    along = np.uint64(place)
                    cells[at + along] += cells[start + along] * factor


@kernel
def _max_tile(cells: Array, to: Any, x: Any, y: Any, offsets: Array, kept: int, removed: int) -> None:
    """out[k] = max(out[k], left[k, r] * right[k, r] over r), for one tile."""
    for entry in range(kept):
        at, x0, y0 = to + np.uint64(entry), x + offsets[0, entry], y + offsets[1, entry]
        best = cells[at]
        for term in range(removed):
            best = max(best, cells[x0 + offsets[2, term]] * cells[y0 + offsets[3, term]])
        cells[at] = best


@kernel
def _wide_tile(
    cells: Array, powers: Ints, to: Any, x: Any, y: Any, offsets: Array, kept: int, removed: int, largest: bool
) -> None:
    """Every entry has an exponent of its own, so nothing is out of range."""
    for entry in range(kept):
        at, x0, y0 = to + np.uint64(entry), x + offsets[0, entry], y + offsets[1, entry]
        total, top = cells[at], powers[at]
        for term in range(removed):
            first, second = x0 + offsets[2, term], y0 + offsets[3, term]
            product, power = cells[first] * cells[second], powers[first] + powers[second]
            if product == 0:
                continue
            if total == 0 or power > top:
                total, top, product, power = product, power, total, top
            if product != 0 and top - power < 63:  # anything smaller is lost in rounding
                product /= 1 << (top - power)
                total = max(total, product) if largest else total + product
        cells[at], shift = math.frexp(total)
        powers[at] = top + shift if total else 0

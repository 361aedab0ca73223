"""Chains of 600 to 50,000 states with no regular pattern, and their answers by plain scipy."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu


def near(rng, states, low, high, size, count=3):
    """For each state, a few targets at a short distance."""
    sources = np.repeat(states, count)
    return sources, np.clip(sources + rng.integers(low, high + 1, len(sources)), 0, size - 1)


def ageing(rng, size):
    """Nothing leads back into any state, and long runs of rows are alike."""
    ages = np.arange(size - 1)
    hazard = rng.integers(1, 9, size)[ages // 150] / size
    return np.r_[ages, ages, size - 1], np.r_[ages + 1, np.full(size, size - 1)], np.r_[1 - hazard, hazard, 1]


def acyclic(rng, size):
    sources, targets = near(rng, np.arange(size - 4), 1, 40, size)
    return np.r_[sources, size - 4 : size], np.r_[targets, size - 4 : size]


def periodic(rng, size):
    """A ring whose every step goes one phase on, of three."""
    sources = np.repeat(np.arange(size := size // 3 * 3), 3)
    steps = np.where(np.arange(len(sources)) % 3, 3 * rng.integers(-6, 9, len(sources)), 0) + 1
    return sources, (sources + steps) % size


def permuted(rng, size):
    """A torus with some links missing, whose states are in no order."""
    side = int(size**0.5)
    index = rng.permutation(side * side).reshape(side, side)
    targets = np.concatenate([np.roll(index, shift, axis).ravel() for shift in (1, -1) for axis in (0, 1)])
    kept = (rng.random(len(targets)) < 0.8) | (np.arange(len(targets)) < 2 * side * side)
    return np.tile(index.ravel(), 4)[kept], targets[kept]


def several_classes(rng, size):
    """Rings of many sizes. Three are closed, and the others leak into later ones."""
    cuts = np.r_[0, np.sort(rng.choice(np.arange(1, size), 11, replace=False)), size]
    ring = np.searchsorted(cuts, np.arange(size), side="right") - 1
    first, length, sources = cuts[ring], np.diff(cuts)[ring], np.arange(size)
    inner = [first + (sources - first + step) % length for step in (1, rng.integers(-20, 20, size))]
    leaking = np.flatnonzero((ring < 9) & ((rng.random(size) < 0.02) | (sources == first)))
    return np.r_[sources, sources, leaking], np.concatenate([*inner, rng.integers(cuts[ring[leaking] + 1], size)])


def hubs(rng, size):
    """A tree in which a few states have most of the links, with some more that go one way."""
    later = np.arange(1, size)
    earlier, chords = (
        (later * rng.random(size - 1) ** 4).astype(int),
        rng.integers(size, size=(2, min(size // 20, 400))),
    )
    return np.r_[later, earlier, chords[0]], np.r_[earlier, later, chords[1]]


def resets(rng, size):
    """A counter that drifts up and is sometimes reset, after a start that nothing leads into."""
    sources, targets = near(rng, np.arange(size), -2, 6, size)
    marks = np.r_[rng.choice(size, size // 50), size - 1]
    states = np.arange(size - 1)
    return np.r_[sources, states, marks], np.maximum(np.r_[targets, states + 1, rng.integers(size, size=len(marks))], 5)


SHAPES = {shape.__name__: shape for shape in (ageing, acyclic, periodic, permuted, several_classes, hubs, resets)}


def matrix_of(shape, size, rng):
    sources, targets, *weights = SHAPES[shape](rng, size)
    links = sparse.csr_array((weights[0] if weights else rng.uniform(1, 4, len(sources)), (sources, targets)))
    return sparse.csr_array(sparse.diags_array(1 / links.sum(axis=1)) @ links)


def stepped(matrix, mass, last, stopped=None):
    """The mass at each step from 0 on, of the paths that were in no stopped state since step 1."""
    found = [mass]
    for step in range(last):
        found.append((found[-1] * ~stopped if step and stopped is not None else found[-1]) @ matrix)
    return np.array(found)


def solved(matrix, inside, given, left=False):
    """x = given + matrix x on the states inside, and 0 elsewhere; or with x on the left."""
    block = (matrix.T if left else matrix)[inside][:, inside]
    system, found = sparse.csc_array(sparse.eye_array(block.shape[0]) - block), np.zeros(len(inside))
    if inside.any():
        factor = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        found[inside] = factor.solve(given[inside].astype(float))
    return found


def leading_to(matrix, goal, through):
    """The states of `through` with a path within it to the goal."""
    backward = (sparse.diags_array(through * 1.0) @ matrix).T
    distances = csgraph.dijkstra(backward, indices=np.flatnonzero(goal), unweighted=True, min_only=True)
    return np.isfinite(distances) & through


def classes_of(matrix):
    """The class of each state, and a mask for each closed one, in the order of their first states."""
    _, owner = csgraph.connected_components(matrix, connection="strong")
    sources, targets = matrix.nonzero()
    closed = np.setdiff1d(owner, owner[sources[owner[sources] != owner[targets]]])
    return owner, sorted((owner == each for each in closed), key=np.argmax)


def stationary(matrix, members):
    """The visits between returns to a state that much flows into."""
    anchor = np.arange(len(members)) == (matrix.sum(axis=0) * members).argmax()
    visits = solved(matrix, members & ~anchor, anchor @ matrix, left=True) + anchor
    return visits / visits.sum()

"""Orders in which to eliminate the variables of a problem, found by greedy rules under random noise, then annealed."""

from typing import NamedTuple

import numpy as np

from mcl.engines.networks.problem import Problem
from mcl.numerics.arrays import Floats, Ints
from mcl.runtime import thresholds
from mcl.runtime.context import progress
from mcl.runtime.kernel import allocating_kernel, inlined, kernel

# What a greedy pass minimises at each step.
WEIGHTED_FILL, FILL, FILL_PER_NEIGHBOUR, CLIQUE_SIZE, AS_DECLARED = RULES = range(5)

# What becomes of a node. These are also the stages of the order.
SUMMED, MAXIMISED, KEPT = range(3)

COUNTABLE = 2.0**56  # cells in all cliques; past this the counts of a plan would overflow
STEPS_PER_PASS = 3000  # what starting a pass is worth
MOST_STEPS = MOST_MOVES = 20_000_000
FIRST_SWEEPS, MOST_IDLE_ROUNDS = 300, 4  # of annealing

_LATER = 1e30  # above any score, so that a later stage waits for the earlier ones


class NodeOrder(NamedTuple):
    nodes: Ints  # those of size 2 or more, first to be eliminated first
    cost: float  # cells in all the cliques


def find_order(
    problem: Problem,
    stages: Ints | None = None,
    most_steps: float = MOST_STEPS,
    bound: float = np.inf,
    most_moves: float = MOST_MOVES,
    runs: float = 1,
) -> NodeOrder:
    """A cheap order, in which nodes of a lower stage come first. The same problem always gets the same order.

    The search goes on while its steps are few beside the cost of the best order, and below `most_steps`.
    So does annealing, with its moves, for which the cost counts `runs` times.
    An order that costs more than `bound` is left unfinished.
    """
    passes = _Passes(problem, np.zeros(len(problem.sizes), np.int64) if stages is None else stages)
    best = passes.run(WEIGHTED_FILL, np.ones(len(problem.sizes)), bound)
    if best.cost >= 2 * thresholds.CELLS_PER_STEP * passes.steps:
        best = _best_greedy(passes, best, most_steps, bound)
    return _annealed(passes, best, most_moves, runs)


def order_from(problem: Problem, stages: Ints, start: Ints, runs: float, most_moves: float) -> NodeOrder:
    """An order that is found from that of a like problem, and will be used `runs` times."""
    passes = _Passes(problem, stages)
    return _annealed(passes, passes.following(start, np.inf), most_moves, runs)


def _best_greedy(passes: "_Passes", best: NodeOrder, most_steps: float, bound: float) -> NodeOrder:
    noise = np.ones(len(passes.stages))
    random = np.random.default_rng(0)
    best = min(best, passes.following(_sweep(passes.problem), min(best.cost, bound)), key=lambda order: order.cost)
    best_rule, best_noise, trial = WEIGHTED_FILL, noise, 0
    while passes.steps < min(best.cost / thresholds.CELLS_PER_STEP, most_steps):
        if best.cost > thresholds.HOPELESS_CELLS and trial >= len(RULES) * (1 if best.cost > bound else 3):
            break
        progress("searching for an elimination order")
        trial += 1
        if trial < len(RULES):
            rule = trial
        elif trial < 3 * len(RULES) or trial % 4 == 0:
            rule, noise = int(random.integers(AS_DECLARED)), 1 + random.random(len(noise)) * random.random()
        else:  # climb from the best so far, by changing the noise of a few nodes
            changed = random.random(len(noise)) < 0.3 * random.random()
            rule, noise = best_rule, np.where(changed, best_noise * (0.5 + random.random(len(noise))) ** 2, best_noise)
        order = passes.run(rule, noise, min(best.cost, bound))
        if order.cost <= best.cost:
            best, best_rule, best_noise = order, rule, noise
    return best


def _sweep(problem: Problem) -> Ints:
    """Take the tables in the order of their first nodes, and each node after its last table.

    Through chains of noisy nodes, this holds one link of each at a time, as Heckerman's Quickscore does.
    """
    lengths, last = np.diff(problem.scope_start), np.zeros(len(problem.sizes), np.int64)
    firsts = np.minimum.reduceat(problem.scope, problem.scope_start[:-1][lengths > 0])
    np.maximum.at(last, problem.scope, firsts.repeat(lengths[lengths > 0]))
    return np.lexsort((-np.arange(len(last)), last))


def _annealed(passes: "_Passes", best: NodeOrder, most_moves: float, runs: float) -> NodeOrder:
    """Anneal in rounds of growing length, each from the best order so far."""
    if not (most_moves and best.cost * runs >= thresholds.WORTH_ANNEALING and best.cost <= COUNTABLE):
        return best
    from mcl.engines.networks.annealing import ContractionTree

    problem, stages = passes.problem, passes.stages[best.nodes]
    # A tree knows nothing of stages, but for a last one that is never eliminated. The passes restore the others.
    tree = ContractionTree(problem.scopes(), best.nodes.tolist(), best.nodes[stages == KEPT].tolist())
    sweeps, moves, idle = FIRST_SWEEPS, 0, 0
    while tree.products and idle < MOST_IDLE_ROUNDS:
        trial = tree.annealed(problem.sizes, sweeps, seed=moves)
        order = passes.following(np.array(trial.order()), best.cost)
        idle = 0 if order.cost < 0.95 * best.cost else idle + 1
        if order.cost < best.cost:
            best, tree = order, trial
        moves, sweeps = moves + sweeps * tree.products, sweeps * 3 // 2
        budget = min(best.cost * runs / thresholds.CELLS_PER_MOVE, most_moves)
        if moves + sweeps * tree.products > budget or best.cost * runs > thresholds.HOPELESS_CELLS:
            break
    return best


class _Passes:
    """Greedy passes over one problem, with the steps that they have taken."""

    def __init__(self, problem: Problem, stages: Ints) -> None:
        self.problem, self.stages, self.steps = problem, stages, 0
        self.room = 1 << (thresholds.FIRST_ROOM * len(problem.scope) + 16).bit_length()

    def run(self, rule: int, noise: Floats, bound: float) -> NodeOrder:
        """One pass. It is abandoned, with a cost above `bound`, as soon as it has cost that much."""
        sizes, scope_start, scope = self.problem.sizes, self.problem.scope_start, self.problem.scope
        order, tally = np.empty(len(sizes), np.int64), np.zeros(2, np.int64)
        while True:
            run = _eliminate.sized(30 * self.room)
            cost = run(sizes, scope_start, scope, self.stages, rule, noise, bound, self.room, order, tally)
            if cost >= 0:
                self.steps += STEPS_PER_PASS + int(tally[1])
                return NodeOrder(order[: tally[0]], float(cost))
            self.room *= 4

    def following(self, order: Ints, bound: float) -> NodeOrder:
        """The pass that keeps to an order, except where the stages forbid it or a node can go at no cost."""
        noise = np.ones(len(self.stages))
        noise[order] = np.arange(1, len(order) + 1) / (order + 1)
        return self.run(AS_DECLARED, noise, bound)


# The graph is one array with a row per node, in these columns.
_HEAD, _DEGREE, _WEIGHT, _AROUND, _FILL, _GONE, _STALE = range(7)
# _AROUND is the total weight of the neighbours, and _FILL the total of weight × weight over their unjoined pairs.


@inlined
def _slot(edges: Ints, first: int, second: int) -> int:
    """Where an edge is, or belongs, in the hash table; 0 marks a free slot."""
    low, high = min(first, second), max(first, second)
    slot = ((low * 2654435761 + high * 2246822519) >> 11) & (len(edges) - 1)
    while edges[slot] != 0 and edges[slot] != (high << 32) + low:
        slot = (slot + 1) & (len(edges) - 1)
    return slot


@kernel
def _neighbours(graph: Ints, links: Ints, node: int, found: Ints) -> int:
    """List the neighbours that are left, and unlink the others."""
    count, link, last = 0, graph[node, _HEAD], 0
    while link:
        other, following = links[link, 0], links[link, 1]
        if not graph[other, _GONE]:
            found[count], last = other, link
            count += 1
        elif last:
            links[last, 1] = following
        else:
            graph[node, _HEAD] = following
        link = following
    return count


@kernel
def _join_all(graph: Ints, links: Ints, edges: Ints, group: Ints, scratch: Ints, stale: Ints, tally: Ints) -> bool:
    """Make a clique of `group`, keeping every node's fill up to date. False if there is no room for its edges.

    `links[0, 0]` counts the links in use, and `stale[0]` the nodes listed after it as needing a new score.
    """
    for place in range(len(group)):
        tally[1] += place
        for earlier in range(place):
            first, second = group[place], group[earlier]
            slot = _slot(edges, first, second)
            if edges[slot]:
                continue
            if links[0, 0] + 2 >= len(links):
                return False
            if graph[first, _DEGREE] > graph[second, _DEGREE]:
                first, second = second, first
            shared, count = 0, _neighbours(graph, links, first, scratch)
            tally[1] += count + 4
            for index in range(count):
                common = scratch[index]
                if edges[_slot(edges, common, second)]:
                    shared += graph[common, _WEIGHT]
                    graph[common, _FILL] -= graph[first, _WEIGHT] * graph[second, _WEIGHT]
                    _mark_stale(graph, stale, common)
            edges[slot] = (max(first, second) << 32) + min(first, second)
            for _ in range(2):
                graph[first, _FILL] += graph[second, _WEIGHT] * (graph[first, _AROUND] - shared)
                graph[first, _AROUND] += graph[second, _WEIGHT]
                graph[first, _DEGREE] += 1
                link = links[0, 0] = links[0, 0] + 1
                links[link, 0], links[link, 1], graph[first, _HEAD] = second, graph[first, _HEAD], link
                first, second = second, first
    return True


@inlined
def _mark_stale(graph: Ints, stale: Ints, node: int) -> None:
    """Queue a node to be scored again. stale[0] is the length of the queue."""
    if not graph[node, _STALE]:
        graph[node, _STALE] = 1
        stale[0] += 1
        stale[stale[0]] = node


@inlined
def _score(graph: Ints, node: int, rule: int, noise: float) -> float:
    """The cost of eliminating a node next, under one greedy rule. The cheapest node goes first."""
    fill, around = float(graph[node, _FILL]), float(graph[node, _AROUND])
    if fill <= 0:
        return -1 / (around + 1)  # it costs no edge, so only its size counts
    if rule == AS_DECLARED:
        return (node + 1) * noise
    if rule == CLIQUE_SIZE:
        return (around + float(graph[node, _WEIGHT])) * noise
    if rule == FILL_PER_NEIGHBOUR:
        return fill / (around + 1) * noise
    return (fill + around / 1024) * noise


@allocating_kernel
def _eliminate(
    sizes: Ints, scope_start: Ints, scope: Ints, stages: Ints, rule: int, noise: Floats, bound: float, room: int,
    order: Ints, tally: Ints,
) -> float:  # fmt: skip
    """Fill `order` greedily and return its cost, or -1 if `room` is too small. `tally` gets its length and steps."""
    count = len(sizes)
    graph, links, edges = np.zeros((count, 7), np.int64), np.zeros((room, 2), np.int64), np.zeros(2 * room, np.int64)
    group, scratch, stale = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count + 1, np.int64)
    # A tournament: entry count + v is node v, and each entry below count holds the better of its two children.
    winner, scores = np.zeros(2 * count, np.int64), np.zeros(count)
    left = 0
    for node in range(count):
        winner[count + node], scores[node] = node, np.inf
        if sizes[node] > 1:
            left += 1
            _mark_stale(graph, stale, node)
            graph[node, _WEIGHT] = sizes[node] if rule == WEIGHTED_FILL else 1
            if rule in (FILL_PER_NEIGHBOUR, CLIQUE_SIZE):
                graph[node, _WEIGHT] = int(8 * np.log2(sizes[node]) + 0.5)
    for entry in range(count - 1, 0, -1):
        winner[entry] = winner[2 * entry]
    for factor in range(len(scope_start) - 1):
        if not _join_all(
            graph, links, edges, scope[scope_start[factor] : scope_start[factor + 1]], scratch, stale, tally
        ):
            return -1.0

    cost, stage = 0.0, 0
    tally[0] = 0
    while tally[0] < left and cost <= bound:
        tally[1] += 8 * stale[0]
        for place in range(1, stale[0] + 1):
            node = stale[place]
            graph[node, _STALE] = 0
            if graph[node, _GONE]:
                scores[node] = np.inf
            else:
                scores[node] = _LATER * stages[node] if stages[node] > stage else _score(graph, node, rule, noise[node])
            entry = (count + node) // 2
            while entry:
                first, second, before = winner[2 * entry], winner[2 * entry + 1], winner[entry]
                winner[entry] = second if scores[second] < scores[first] else first
                entry = 0 if before == winner[entry] and before != node else entry // 2
        stale[0] = 0
        node = winner[1]
        if stages[node] > stage:
            stage = stages[node]
            for other in range(count):
                if sizes[other] > 1:
                    _mark_stale(graph, stale, other)
            continue

        degree, cells = _neighbours(graph, links, node, group), float(sizes[node])
        if graph[node, _FILL] > 0 and degree <= thresholds.MOST_NEIGHBOURS:  # noqa: SIM102
            if not _join_all(graph, links, edges, group[:degree], scratch, stale, tally):
                return -1.0
        for place in range(degree):
            other = group[place]
            cells = min(cells * float(sizes[other]), 1e200)
            outside = graph[other, _AROUND] - graph[node, _WEIGHT] - graph[node, _AROUND] + graph[other, _WEIGHT]
            graph[other, _FILL] -= graph[node, _WEIGHT] * max(outside, 0)
            graph[other, _AROUND] -= graph[node, _WEIGHT]
            graph[other, _DEGREE] -= 1
            _mark_stale(graph, stale, other)
        graph[node, _GONE] = 1
        _mark_stale(graph, stale, node)
        order[tally[0]] = node
        tally[0] += 1
        cost += cells
    return cost

"""Random networks as scripts, with every configuration's probability in fractions."""

import math
from fractions import Fraction
from itertools import product

STATES = {
    "A": ["yes", "no"],
    "B": ["yes", "no"],
    "C": ["lo", "mid", "yes"],
    "K": [0, 1, 2],
    "M": [-1, 0, 3],
    "N": [0, 2],
}


class Enumerated:
    def __init__(self, rng, weights=(0, 1, 1, 2, 3, 5)):
        self.tables, lines = {}, []
        for name in rng.sample(list(STATES), len(STATES)):
            parents = rng.sample(list(self.tables), min(len(self.tables), rng.randrange(3)))
            rows, rules = {}, []
            for given in product(*(STATES[parent] for parent in parents)):
                row = [rng.choice(weights) for _ in STATES[name]]
                row[rng.randrange(len(row))] += 1
                rows[given] = [Fraction(each, sum(row)) for each in row]
                situation = f"({', '.join(map(str, given))}) -> " if parents else ""
                rules.append(f"{situation}[{', '.join(map(str, rows[given]))}]")
            self.tables[name] = parents, rows
            head = f"node {name}{' | ' if parents else ''}{', '.join(parents)}"
            lines.append(f"{head} {{ states {', '.join(map(str, STATES[name]))}; {'; '.join(rules)} }}")
        self.script = "\n".join(lines)

    def cases(self, weight=lambda case: 1, cut=()):
        """Each possible configuration and its share. The nodes in `cut` lose their tables."""
        found = []
        for states in product(*STATES.values()):
            case = dict(zip(STATES, states, strict=True))
            chance = math.prod(
                rows[tuple(case[parent] for parent in parents)][STATES[name].index(case[name])]
                for name, (parents, rows) in self.tables.items()
                if name not in cut
            )
            if chance and (chance := chance * weight(case)):
                found.append((case, chance))
        total = sum(chance for _, chance in found)
        return [(case, chance / total) for case, chance in found]

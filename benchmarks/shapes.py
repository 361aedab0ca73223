"""Does anything grow faster than its job? Each query, reader and format at three sizes, on models that no target uses.

    python benchmarks/shapes.py [WORD…]

All three sizes run as a script, in a whole process. The middle one also runs in a warm REPL, and through the API.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pexpect

import mcl

COMMAND = str(Path(sys.executable).with_name("mcl"))


class Shape(NamedTuple):
    name: str
    large: int  # the other sizes are a hundredth of this, and ten times it
    script: Callable[[int], str]
    format: str = "text"
    setup: Callable[[int], str] = lambda size: ""  # run first, and not timed


def queue(size):
    moves = f"min(x + 1, {size - 1}): p, max(x - 1, 0): 0.4, x: rest"
    return f"let p = 0.4\nchain c {{ states x in 0..{size - 1}; start 0; x -> {moves} }}\n"


def tangle(size):
    moves = f"(x + 1) mod {size}: 0.3, (3 * x + 1) mod {size}: 0.4, (x * x + 7) mod {size}: rest"
    return f"chain c {{ states x in 0..{size - 1}; start 0; x -> {moves} }}\n"


def torus(size):
    side = round(size**0.5)
    moves = ", ".join(f"({v} = ({v} + {d}) mod {side}): 1/5" for v in "xy" for d in (1, -1))
    return f"chain c {{ states (x in 0..{side - 1}, y in 0..{side - 1}); start (0, 0); _ -> {moves}, (x, y): rest }}\n"


def written_out(size):
    states, rng = size // 4, random.Random(1)
    targets = [[(state + 1) % states, *rng.sample(range(states), 3)] for state in range(states)]
    rules = "".join(f"s{state} -> s{target}: 0.25\n" for state, row in enumerate(targets) for target in row)
    return f"chain c {{ states {', '.join(f's{state}' for state in range(states))}\n{rules}}}\nprob s0 -> s1 in 9"


def ladder(size):
    rules = "states a, b; (a, a) -> [0.9, 0.1]; else -> a: 0.3, b: rest"
    nodes = "".join(f"node N{node} | N{node - 1}, N{node - 2} {{ {rules} }}\n" for node in range(2, size))
    return "node N0 { a: 0.5, b: rest }\nnode N1 { a: 0.5, b: rest }\n" + nodes


def deep(size):
    states = "states (t in 0..10^9, day in 0..6) reachable; start (0, 0)"
    moves = "(t + 1, (day + 1) mod 7): 1/2, (t, day): rest"
    return f"chain c {{ {states}; absorbing {{t == {size}}}; _ -> {moves} }}\ntime -> {{t == {size}}}"


def asking(name, large, model, query, format="text"):
    return Shape(name, large, lambda size: model(size) + query, format)


def reading(extension, large, model, kind):
    saving = f'save {"c" if kind == "chain" else "main"} to "model.{extension}"'
    script = f'{kind} copy = load "model.{extension}"'
    return Shape(
        f"read .{extension}: {'states' if kind == 'chain' else 'nodes'}",
        large,
        lambda size: script,
        setup=lambda size: model(size) + saving,
    )


SHAPES = [
    Shape("written-out transitions", 20_000, written_out),
    asking("nodes in .mcl text, `posterior *`", 500, ladder, "posterior * | N1=a"),
    Shape("`reachable`: levels", 100_000, deep),
    asking("200-point sweep: states", 3000, queue, "time 0 -> 20 with p in 0.401..0.6 by 0.001"),
    asking("`time * -> *`: states", 200, lambda size: tangle(max(size, 3)), "time * -> *"),
    asking("`exact`: states", 50, lambda size: tangle(max(size, 3)), "stationary exact; time -> 1 exact"),
    asking("`stationary`: states in a line", 1_000_000, queue, "stationary"),
    asking(
        "`prob`, `time`, `visits`: states of a torus",
        100_000,
        torus,
        "prob -> (1, 1) avoiding (2, 2); time -> (1, 1); visits * until (1, 1)",
    ),
    asking(
        "`expect`, `stay`, `absorb`, `classify`: states",
        100_000,
        torus,
        "expect x longrun; stay {x < 2}; absorb; classify",
    ),
    asking(
        "`in`, `within`, `during` 200 steps: states",
        100_000,
        torus,
        "prob -> * in 200; prob -> (1, 1) within 200; expect x during 0..200",
    ),
    asking("`spectrum`, `mixing`: states", 200, lambda size: torus(max(size, 9)), "spectrum; mixing"),
    asking("`formula`: states", 20, lambda size: tangle(max(size, 3)), "formula -> 1"),
    Shape(
        "`simulate`, `frequency`: steps",
        1_000_000,
        lambda size: tangle(999) + f"simulate steps={size}; frequency 1 steps={size}",
    ),
    Shape("`antithetic` on a chain: draws", 100_000, lambda size: torus(100) + f"time -> (1, 1) antithetic n={size}"),
    Shape(
        "`antithetic`, 200 nodes: draws",
        1_000_000,
        lambda size: ladder(200) + f"posterior * | N199=a antithetic n={size}",
    ),
    asking(
        "`explain`, `prob`, `independent`: nodes",
        500,
        ladder,
        "explain * | N4=b; prob N4=a | N0=b; independent N0, N4 | N2",
    ),
    Shape(
        "`simulate`, 50 nodes, as CSV: cases", 100_000, lambda size: ladder(50) + f"simulate | N49=a n={size}", "csv"
    ),
    *(
        asking(f"a result as {form}: states", 100_000, torus, "prob -> * in 9", form)
        for form in ("json", "csv", "markdown")
    ),
    *(reading(extension, 100_000, queue, "chain") for extension in ("csv", "mtx", "tra")),
    *(reading(extension, 1000, ladder, "network") for extension in ("bif", "xmlbif", "net")),
]


def timed(work):
    before = time.perf_counter()
    work()
    return f"{time.perf_counter() - before:.2f}"


def by_script(shape):
    command = [COMMAND, "--format", shape.format, "shape.mcl"]
    return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


def by_repl(shell):
    def load():
        shell.sendline(":load shape.mcl")
        shell.sendline("6 * 7 * 1001")
        shell.expect_exact("42042")

    load()
    return timed(load)


def by_api():
    mcl.Session().run_file("shape.mcl")
    return timed(lambda: mcl.Session().run_file("shape.mcl"))


def main():
    print("| Shape | Middle size | Script, ÷100 | Script | Script, ×10 | REPL | API |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with pexpect.spawn(
            COMMAND, env={**os.environ, "TERM": "xterm", "XDG_STATE_HOME": folder}, timeout=300
        ) as shell:
            shell.delaybeforesend = None
            shell.expect("mcl>")
            for shape in SHAPES:
                if sys.argv[1:] and not any(word in shape.name for word in sys.argv[1:]):
                    continue
                scripts, others = [], []
                for size in (shape.large // 100, shape.large, shape.large * 10):
                    mcl.run(shape.setup(size))
                    Path("shape.mcl").write_text(shape.script(size), encoding="utf-8")
                    if size == shape.large:
                        others = [by_repl(shell), by_api()]  # first, so that the kernels are compiled
                    scripts.append(by_script(shape))
                print(f"| {shape.name} | {shape.large:,} | {' | '.join(scripts + others)} |", flush=True)


if __name__ == "__main__":
    main()

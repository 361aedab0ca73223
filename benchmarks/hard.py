"""The sampler's error after two seconds, building included, on hard cases whose truth is known.

    python benchmarks/hard.py FOLDER

Each case runs in a fresh process, through the command. Importing numba is not counted in the two seconds.
"""

import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

SEEDS = (1, 2, 3)


def hellinger(found, truth):
    gaps = ([np.sqrt(found[node][state]) - np.sqrt(p) for state, p in row.items()] for node, row in truth.items())
    return statistics.mean(np.sqrt(np.square(gap).sum() / 2) for gap in gaps)


def main():
    folder = Path(sys.argv[1], "acceptance")
    print("| Case | Worst error of three seeds | Draws | Check | Target |\n|---|---|---|---|---|")
    for case in (folder / "hard.mcl").read_text(encoding="utf-8").split("# --- ")[1:]:
        target, file = re.search(r"hellinger <= (\S+) @(\S+)", case).groups()
        truth = json.loads((folder / file).read_text(encoding="utf-8"))
        model = "".join(line for line in case.splitlines(keepends=True)[1:] if not line.startswith("posterior"))
        answers = []
        for seed in SEEDS:
            script = f"{model}\nposterior * | e antithetic seconds=2 seed={seed}"
            command = [sys.executable, "-m", "mcl", "--format", "json", "-c", script]
            answers.append(json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout))
        error = max(hellinger(answer["value"], truth) for answer in answers)
        draws = statistics.median(answer["n"] for answer in answers)
        checks = ", ".join(sorted({answer.get("check", "none") for answer in answers}))
        verdict = "" if error <= float(target) else ", missed"
        name = Path(file).stem.removesuffix("_leaves")
        print(f"| {name} | **{error:.6f}** | {draws:,} | {checks} | {target}{verdict} |", flush=True)


if __name__ == "__main__":
    main()

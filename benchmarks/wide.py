"""Networks that are hard to compute: the time and memory of the whole process, through the command.

python benchmarks/wide.py FOLDER
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measured(script):
    """The last answer, the seconds, and the most gigabytes held."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "wide.mcl")).write_text(script, encoding="utf-8")
        started = time.perf_counter()
        with subprocess.Popen([sys.executable, "-m", "mcl", "--format", "json", file], stdout=subprocess.PIPE) as run:
            answer = json.loads(run.stdout.read().splitlines()[-1])
            usage = os.wait4(run.pid, 0)[2]
    return answer, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def many_causes(count):
    causes = [f"C{number}" for number in range(count)]
    rules = "\n".join(f"({cause} = yes) -> on: {0.2 + number % 10 * 0.07:.2f}" for number, cause in enumerate(causes))
    lines = [f"node {cause} {{ yes: {0.5 / count}, no: rest }}" for cause in causes]
    return "\n".join(
        [*lines, f"noisy node Sign | {', '.join(causes)} {{ states off, on\n{rules} }}", "posterior * | Sign=on"]
    )


def main():
    print("| Network | Method | Seconds | GB | Largest difference from the published |\n|---|---|---|---|---|")
    for file in sorted(Path(sys.argv[1], "data", "uai").resolve().glob("*.json")):
        stem = file.with_suffix(".uai")
        answer, seconds, held = measured(
            f'network n = load "{stem}.gz"\nevidence e = load "{stem}.evid"\nposterior * | e'
        )
        truth = json.loads(file.read_text(encoding="utf-8"))
        worst = max(abs(answer["value"][node][state] - p) for node, row in truth.items() for state, p in row.items())
        print(f"| {file.stem} | {answer['method']} | {seconds:.1f} | {held:.2f} | {worst:.0e} |", flush=True)
    for count in (22, 500, 5000):
        answer, seconds, held = measured(many_causes(count))
        print(f"| {count:,} noisy causes of one sign | {answer['method']} | {seconds:.1f} | {held:.2f} | |", flush=True)


if __name__ == "__main__":
    main()

"""Time mcl beside the fastest peer on each job, and print a Markdown table.

    python benchmarks/run.py [--data FOLDER] [--ours] [WORD…]

Only jobs whose name holds one of the words are run. The network jobs need --data: see docs/benchmarks.md.
"""

import argparse
import compileall
import json
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import chain_jobs
import network_jobs
import numpy as np
import tangled_jobs
from jobs import best_time

import mcl

JOBS = {job.name: job for job in (*chain_jobs.JOBS, *tangled_jobs.JOBS, *network_jobs.JOBS)}
MEMORY_CAP = 12 * 2**30
COMMAND = str(Path(sys.executable).with_name("mcl"))
SMALL = """chain weather { states sun, rain; sun -> rain: 1/4, sun: rest; rain -> [1/2, 1/2] }
prob rain -> sun in 14; time rain -> sun; stationary weather
node Ill { yes: 1%, no: rest }
node Test | Ill { states positive, negative; yes -> [0.9, 0.1]; no -> [0.05, 0.95] }
node Worry | Ill, Test { states yes, no; _ -> yes: 0.2 + 0.5 * (Test == positive) + 0.2 * (Ill == yes), no: rest }
posterior Ill | Worry=yes"""


def measure(name, side, data):
    """Run in a process of its own, so that the peak memory is this side's alone."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    timed = getattr(JOBS[name], side)(data)

    def report(seconds, answer):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(json.dumps([seconds, peak, np.asarray(answer, dtype=float).tolist()]), flush=True)

    # A slow run is reported at once, in case the next one is stopped.
    report(*best_time(timed, on_run=lambda seconds, answer: seconds > 5 and report(seconds, timed.finish(answer))))


def measured(name, side, data, patience=None):
    command = [sys.executable, __file__, "--side", side, "--data", str(data), name]
    try:
        output = subprocess.run(command, capture_output=True, timeout=patience, check=side == "ours").stdout
    except subprocess.TimeoutExpired as stopped:
        output = stopped.stdout or b""
    reports = [line for line in output.splitlines() if line.startswith(b"[")]
    return json.loads(reports[-1]) if reports else None


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def compare(job, data, only_ours):
    """Print a row, and return how many times faster mcl is."""
    seconds, peak, answer = measured(job.name, "ours", data)
    patience, began = max(job.patience, 3 * seconds), time.perf_counter()
    theirs = None if only_ours else (job.peer, None, answer)
    if theirs and callable(job.peer):
        theirs = measured(job.name, "peer", data, patience)
    ours = f"| {job.name} | {duration(seconds)} | {peak:.2f} | {job.peer_name}"
    if theirs is None:
        outcome = "" if only_ours else f"over {patience:.0f} s" if time.perf_counter() - began > patience else "fails"
        print(f"{ours} | {outcome} | | | {job.target:g}× |", flush=True)
        return None
    assert np.allclose(answer, theirs[2], rtol=job.tolerance, atol=1e-12), (job.name, answer, theirs[2])
    ratio, memory = theirs[0] / seconds, f"{theirs[1]:.2f}" if theirs[1] else ""
    verdict = "" if ratio >= job.target else ", missed"
    print(f"{ours} | {duration(theirs[0])} | {memory} | **{ratio:.3g}×** | {job.target:g}×{verdict} |", flush=True)
    return ratio


def until_prompt():
    import pexpect

    with pexpect.spawn(COMMAND, env={"TERM": "xterm", "HOME": network_jobs.SCRATCH.name}) as shell:
        shell.expect("mcl>")
        return time.perf_counter()


def start_up():
    """Whole processes, taken in turn so that they share any drift in the machine's speed."""

    def process(*command):
        return lambda: (subprocess.run(command, check=True, capture_output=True), time.perf_counter())[1]

    compileall.compile_dir(Path(mcl.__file__).parent, quiet=1)
    ways = {
        "import numpy": (process(sys.executable, "-c", "import numpy"), 1),
        "A small script": (process(COMMAND, "-c", SMALL), 2.7),
        "The same, with a 10,000-draw sample": (process(COMMAND, "-c", SMALL + " antithetic n=10000"), 4.5),
        "The REPL's prompt": (until_prompt, 4),
    }
    times = {name: [] for name in ways}
    for _ in range(21):
        for name, (way, _) in ways.items():
            before = time.perf_counter()
            times[name].append(way() - before)
    print("| Whole process | Median time | Against `import numpy` | At most |\n|---|---|---|---|")
    for name, (_, most) in ways.items():
        ratio = statistics.median(times[name]) / statistics.median(times["import numpy"])
        verdict = "" if ratio <= most else ", missed"
        print(f"| {name} | {duration(statistics.median(times[name]))} | **{ratio:.2f}×** | {most}×{verdict} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--ours", action="store_true", help="skip the peers")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        measure(arguments.words[0], arguments.side, arguments.data)
        return
    if not arguments.words or "start" in arguments.words:
        start_up()
    print("| Job | mcl | GB | Peer | Its time | GB | Ratio | Target |\n|---|---|---|---|---|---|---|---|")
    ratios = {
        job.name: compare(job, arguments.data, arguments.ours)
        for job in (JOBS.values() if arguments.data else (*chain_jobs.JOBS, *tangled_jobs.JOBS))
        if not arguments.words or any(word in job.name for word in arguments.words)
    }
    if posteriors := [ratio for name, ratio in ratios.items() if name.startswith("Every posterior") and ratio]:
        mean = statistics.geometric_mean(posteriors)
        print(f"| Every posterior, geometric mean | | | pyAgrum | | | **{mean:.3g}×** | 3× |")


if __name__ == "__main__":
    main()

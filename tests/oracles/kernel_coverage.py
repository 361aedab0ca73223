"""Fails unless the oracle tests alone reach every line and branch of every kernel. Needs the `dev` extra.

python -m tests.oracles.kernel_coverage
"""

import ast
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
MARKS = {"kernel", "allocating_kernel", "inlined"}


def kernels_in(path):
    functions = (node for node in ast.parse(path.read_text(encoding="utf-8")).body if isinstance(node, ast.FunctionDef))
    return [node.name for node in functions if MARKS & set(map(ast.unparse, node.decorator_list))]


def measured(folder):
    """Coverage by file, as coverage.py reports it."""
    report, settings = Path(folder, "report.json"), Path(folder, "settings.ini")
    settings.write_text(f"[run]\nbranch = True\ndata_file = {folder}/data\n")
    options = ["--cov=mcl", f"--cov-config={settings}", f"--cov-report=json:{report}"]
    subprocess.run([sys.executable, "-m", "pytest", "-n", "2", "-q", *options, "tests/oracles"], cwd=ROOT, check=True)
    return json.loads(report.read_text())["files"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        files = measured(folder)
    kernels = {f"{file}: {name}": files[file]["functions"][name] for file in files for name in kernels_in(ROOT / file)}
    missed = {name: each["missing_lines"] + each["missing_branches"] for name, each in kernels.items()}
    for name, places in missed.items():
        if places:
            print(f"{name} misses {places}")
    counts = "covered_lines", "num_statements", "covered_branches", "num_branches"
    totals = (sum(each["summary"][count] for each in kernels.values()) for count in counts)
    print("{} kernels: {} of {} lines, {} of {} branches".format(len(kernels), *totals))
    return any(missed.values())


if __name__ == "__main__":
    sys.exit(main())

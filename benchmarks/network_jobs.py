"""The network and file benchmarks. They read public networks, and the findings to use, from the data folder."""

import gzip
import random
import re
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
from jobs import Job, Side

import mcl

NETWORKS = "asia alarm child hepar2 win95pts andes pigs pathfinder water barley diabetes munin link".split()  # noqa: SIM905
SCRATCH = tempfile.TemporaryDirectory()


def findings(data, name, script="repository.mcl"):
    parts = (data / "acceptance" / script).read_text(encoding="utf-8").split("# --- ")
    part = next(part for part in parts if part.startswith(name + "\n"))
    return dict(re.findall(r'"([^"]+)"="([^"]+)"', part))


def unzipped(data, name):
    path = Path(SCRATCH.name, f"{name}.bif")
    path.write_bytes(gzip.decompress((data / "data/networks" / f"{name}.bif.gz").read_bytes()))
    return str(path)


def loaded(data, name):
    session = mcl.Session()
    session.run(f'network net = load "{unzipped(data, name)}"')
    return session


def agrum(data, name):
    """The same tables as mcl's. pyAgrum's reader keeps only seven digits, and refuses some of the names."""
    import pyagrum

    pyagrum.setNumberOfThreads(2)
    network, theirs = loaded(data, name)["net"], pyagrum.BayesNet()
    for node in network:
        theirs.add(pyagrum.LabelizedVariable(node.name, "", list(node.states)))
    for node in network:
        for parent in reversed(node.parents):
            theirs.addArc(parent, node.name)
        theirs.cpt(node.name).fillWith(node.table.ravel().tolist())
    return pyagrum, theirs, network


def every_posterior(name):
    """From a network in memory of which nothing has been worked out yet."""

    def ours(data):
        session, evidence = loaded(data, name), findings(data, name)
        nodes = session["net"].nodes

        def prepare():
            session["net"] = mcl.Network(nodes)

        return Side(lambda _: [part[0] for part in session.eval("posterior * | e", e=evidence).value.values()], prepare)

    def peer(data):
        (pyagrum, theirs, network), evidence = agrum(data, name), findings(data, name)
        indices = {node: network[node].states.index(state) for node, state in evidence.items()}

        def run(_):
            engine = pyagrum.LazyPropagation(theirs)
            engine.setEvidence(indices)
            engine.makeInference()
            return [engine.posterior(node.name) for node in network]

        return Side(run, finish=lambda tables: [table.tolist()[0] for table in tables])

    return Job(f"Every posterior, {name}", "pyAgrum", ours, peer, 1)


def alarm_cases(data):
    """Each unobserved node in turn is asked about, under new random values of the same six findings."""
    session, observed, rng = loaded(data, "alarm"), findings(data, "alarm"), random.Random(1)
    targets = [node.name for node in session["net"] if node.name not in observed]
    cases = [{name: rng.choice(session["net"][name].states) for name in observed} for _ in range(1000)]
    return session, list(zip(cycle(targets), cases))


def one_posterior(data):
    session, cases = alarm_cases(data)
    asked = [(f"posterior {target} | e", case) for target, case in cases]
    return Side(lambda _: [session.eval(query, e=case).value[0] for query, case in asked])


def one_posterior_by_agrum(data):
    """Its fastest way: an engine kept for each target, with the findings updated in place."""
    (pyagrum, theirs, _), cases = agrum(data, "alarm"), alarm_cases(data)[1]
    engines = {target: pyagrum.LazyPropagation(theirs) for target in dict(cases)}
    for target, engine in engines.items():
        engine.addTarget(target)

    def ask(target, case):
        engines[target].updateEvidence(case)
        engines[target].makeInference()
        return engines[target].posterior(target)[0]

    return Side(lambda _: [ask(*case) for case in cases])


def reading(name):
    def ours(data):
        path = unzipped(data, name)

        def run(_):
            session = mcl.Session()
            session.run(f'network net = load "{path}"')
            return [len(session["net"])]

        return Side(run)

    def peer(data):
        import pyagrum

        path = unzipped(data, name)
        return Side(lambda _: [pyagrum.loadBN(path).size()])

    return Job(f"Read a BIF file, {name}", "pyAgrum", ours, peer, 3)


def draws(data):
    session, evidence = loaded(data, "pigs"), findings(data, "pigs", "hard.mcl")
    return Side(lambda _: [session.eval("posterior * | e antithetic n=1000000 seed=1", e=evidence).n])


def edge_list():
    path = Path(SCRATCH.name, "links.txt")
    with path.open("w") as file:
        for chunk in np.array_split(np.random.default_rng(1).integers(0, 10**6, (10**7, 2)), 100):
            file.write("%d %d\n" * len(chunk) % tuple(chunk.ravel().tolist()))
    return path


def read_edges(data):
    path = edge_list()
    return Side(lambda _: mcl.run(f'chain web = walk "{path}" damping=0.85'))


def read_edges_by_numpy(data):
    path = edge_list()
    return Side(lambda _: np.loadtxt(path, dtype=np.int64)[:0, 0])


def fitting(data):
    path = Path(SCRATCH.name, "visits.csv")
    pages = np.random.default_rng(1).integers(0, 20, 10**6).tolist()
    path.write_text("visitor,page\n" + "".join(f"{row // 50},page{page}\n" for row, page in enumerate(pages)))
    return Side(lambda _: mcl.run(f'chain c = fit "{path}" column=page by=visitor'))


JOBS = [
    *map(every_posterior, NETWORKS),
    Job("One posterior on alarm, 1,000 sets of findings", "pyAgrum", one_posterior, one_posterior_by_agrum, 2),
    reading("munin"),
    reading("diabetes"),
    Job("A million draws on pigs, trees built", "Elvira, not run", draws, 10**6 / 6300, 100),
    Job("Read an edge list of 10 million lines", "numpy.loadtxt", read_edges, read_edges_by_numpy, 1 / 5),
    Job("Fit a million observations", "a second", fitting, 1.0, 1),
]

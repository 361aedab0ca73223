"""The .xdsl format of GeNIe and SMILE: tables, deterministic nodes and noisy-MAX nodes."""

from functools import partial

import numpy as np

from mcl.data.faults import excerpt
from mcl.engines.networks.noisy import Cause, NoisyNode
from mcl.errors import counted
from mcl.formats.networks import agrum
from mcl.formats.networks.blueprint import Blueprint, Family
from mcl.formats.networks.xml_tree import Element, parse, printed
from mcl.numerics.arrays import Floats, Fractions
from mcl.numerics.wide import decimals

_OTHER_KINDS = {"mau": "utility", "noisyadder": "noisy-adder"}


def read(content: str | bytes) -> Blueprint:
    root = parse(content, "smile")
    blueprint = Blueprint(text := printed(content))
    for dynamic in root.all("dynamic"):
        raise blueprint.fault(dynamic.line, "this is a dynamic network", "unroll it in GeNIe, and save the result")
    nodes = [(node, node.attributes.get("id", "")) for node in root.one("nodes").children]
    for node, name in nodes:
        if node.tag not in ("cpt", "deterministic", "noisymax"):
            raise blueprint.unsupported(node.line, name, _OTHER_KINDS.get(node.tag, node.tag))
        blueprint.declare(name, [state.attributes.get("id", "") for state in node.all("state")], node.line)
    listed = [node.one("parents").text.split() if node.all("parents") else [] for node, _ in nodes]
    if any(len(parents) > 1 for parents in listed) and agrum.wrote_xdsl(root, text):
        listed, blueprint.remark = [parents[::-1] for parents in listed], agrum.REMARK
    for (node, name), parents in zip(nodes, listed, strict=True):
        family = blueprint.family([name, *parents], node.line, is_noisy=node.tag == "noisymax")
        if node.tag == "cpt":
            blueprint.define(family, blueprint.numbers(node.one("probabilities").text.split(), family))
        elif node.tag == "deterministic":
            blueprint.define(family, _deterministic(blueprint, node, family))
        else:
            blueprint.define_noisy(family, _noisy_max(blueprint, node, family))
    return blueprint


def _deterministic(blueprint: Blueprint, node: Element, family: Family) -> Floats:
    place_of = {state: place for place, state in enumerate(blueprint.states[family.child])}
    results = node.one("resultingstates").text.split()
    for result in results:
        if result not in place_of:
            raise blueprint.fault(node.line, f"{excerpt(result)} is not a state of {family.child}")
    if len(results) != (needed := int(np.prod(family.shape[:-1]))):
        message = f"{family.child} has {counted(len(results), 'resulting state')}, but needs {needed:,}"
        raise blueprint.fault(node.line, message)
    table = np.zeros((len(results), len(place_of)))
    table[np.arange(len(results)), [place_of[result] for result in results]] = 1
    return table


def _noisy_max(blueprint: Blueprint, node: Element, family: Family) -> NoisyNode:
    """Each parent, and the leak, draws a state of the child, and the earliest state drawn wins."""
    *sizes, width = family.shape
    numbers = blueprint.numbers(node.one("parameters").text.split(), family)
    if len(numbers) != (needed := (sum(sizes) + 1) * width):
        raise blueprint.fault(
            node.line, f"{family.child} has {counted(len(numbers), 'parameter')}, but needs {needed:,}"
        )
    rows = blueprint.distributions(printed_rows := numbers.reshape(-1, width), family)
    strengths = [word for element in node.all("strengths") for word in element.text.split()]
    if len(strengths) != sum(sizes):
        raise blueprint.fault(node.line, f"the strengths of {family.child} do not list each state of each parent")

    def cause(parents: tuple[str, ...], chosen: int | list[int]) -> Cause:
        return Cause(parents, rows[chosen], partial(_as_printed, printed_rows[chosen]))

    causes, first = [], 0
    for parent, size in zip(family.parents, sizes, strict=True):
        row_of = {word: first + place for place, word in enumerate(strengths[first : first + size])}
        if set(row_of) != set(map(str, range(size))):
            raise blueprint.fault(node.line, f"the strengths of {family.child} do not list each state of {parent}")
        causes.append(cause((parent,), [row_of[str(state)] for state in range(size)]))
        first += size
    states = blueprint.states[family.child]
    return NoisyNode(family.child, states, family.parents, sizes, width - 1, [*causes, cause((), -1)])


def _as_printed(rows: Floats) -> Fractions:
    fractions = decimals(rows)
    scaled: Fractions = fractions / fractions.sum(axis=-1, keepdims=True)
    return scaled

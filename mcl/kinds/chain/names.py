"""The names that a chain's rules and queries can use: its states, variables, labels and rewards."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from mcl.core.states import States
from mcl.engines.chains.chain import Chain, Start
from mcl.errors import MclError
from mcl.kinds.chain.distributions import Weights
from mcl.language.environment.faults import UnansweredError
from mcl.language.environment.frames import Frame, Label, ModelNames
from mcl.language.environment.scope import Env
from mcl.language.environment.state_codes import code_of, encode, indices_of
from mcl.language.expressions.evaluator import plain_value
from mcl.language.expressions.sets import matches
from mcl.language.rules.state_spaces import declared_states
from mcl.language.values.types import MISSING, NUMBERS, Truth, Value
from mcl.language.values.vectors import is_truth, vector_of
from mcl.numerics.arrays import Bools
from mcl.numerics.wide import Numbers, as_floats, decimals
from mcl.syntax import tree


class ChainNames(ModelNames):
    """The names of a chain, with its start as it was written."""

    start: Weights | None = None
    starts_stationary = False


def names_of(chain: Chain, title: str) -> ChainNames:
    """The names kept with a chain; worked out from its arrays if a host program made it."""

    def from_arrays() -> ChainNames:
        names = ChainNames(title, chain.states)
        add_masks(names, chain.labels)
        names.rewards = {name: _as_written(values) for name, values in chain.rewards.items()}
        names.start = start_as_written(chain.start, chain.states)
        return names

    return chain.remember("names", from_arrays)


def _as_written(numbers: Numbers) -> Value:
    return vector_of(decimals(as_floats(numbers)).tolist())


def start_as_written(start: Start | None, states: States) -> Weights | None:
    if start is None:
        return None
    codes = states.coding.array(start.states) if states.codes is None else states.codes[start.states]
    return Weights(codes, 1 if start.weights is None else _as_written(start.weights))


def add_masks(names: ModelNames, masks: Mapping[str, Bools]) -> None:
    for name, mask in masks.items():
        state = names.labels[name].state if name in names.labels else MISSING
        names.labels[name] = Label(partial(_in_mask, mask, names.states), state)


def _in_mask(mask: Bools, states: States, state: Value, frame: Frame) -> Truth:
    indices = indices_of(frame.codes() if state is None else encode(state, states), states)
    found = mask[indices] & (indices >= 0)
    return bool(found) if isinstance(indices, int) else np.asarray(found)


def require_new(name: tree.Name, names: ModelNames) -> None:
    if name.text in names:
        raise MclError(f"{name.text} is already a name in {names.title}", "choose another", name.span)


def names_with_labels(
    title: str,
    states: States,
    block: tree.Block,
    frame: Frame,
    masks: Mapping[str, Bools] | None = None,
    shape: Chain | None = None,
) -> ChainNames:
    """Labels are kept as their expressions, which can be tested on any state, explored or not."""
    names = ChainNames(title, states)
    if shape:
        inherited = names_of(shape, title)
        names.labels, names.rewards = dict(inherited.labels), dict(inherited.rewards)
    add_masks(names, masks or {})

    def label(syntax: tree.Expression) -> Label:
        def holds(state: Value, inner: Frame) -> Truth:
            if state is not None:
                inner = inner.at_state(state)
            elif not all(map(inner.sees_model, mentioned)):  # the caller's loop must not change what the label means
                inner = inner.without_locals()
            return matches(None, syntax, inner)

        bare = tree.ungrouped(syntax)
        mentioned = {node.text for node in tree.descendants(bare) if isinstance(node, tree.Name)}
        sets = {name for name, known in names.labels.items() if known.state is MISSING}
        is_set = isinstance(bare, tree.Update | tree.Word | tree.Unary) and bare.span.text[0] not in "+-"
        has_braces = isinstance(bare, tree.Collection) and bare.bracket == "{"
        if is_set or has_braces or mentioned & {"_", *names.axes, *sets}:
            return Label(holds)
        value = plain_value(bare, frame.over(names, 0))
        single = isinstance(value, (*NUMBERS, str, tuple)) and not is_truth(value) and code_of(value, states) >= 0
        return Label(holds, value if single else MISSING)

    for definition in block.labels:
        require_new(definition.name, names)
        if any(
            isinstance(node, tree.Name) and node.text == definition.name.text
            for node in tree.descendants(definition.value)
        ):
            raise MclError(
                f"the label {definition.name.text} is defined by its own name", "rename one of them", definition.span
            )
        names.labels[definition.name.text] = label(definition.value)
    return names


def declared_names(syntax: tree.Chain, env: Env) -> ChainNames | None:
    """The names in a declaration, with nothing built. None if they come from a file, a matrix, an answer or a fault."""
    block, frame = syntax.block, Frame(env)
    if block.states is None or (syntax.origin and syntax.origin.verb == "load"):  # A file can bring labels.
        return None
    try:
        names = ChainNames(syntax.name.text, declared_states(block.states, frame))
    except (MclError, UnansweredError):
        return None
    names.labels = {label.name.text: Label(lambda state, frame: False) for label in block.labels}
    names.rewards = {reward.name.text: 0 for reward in block.rewards}
    return names

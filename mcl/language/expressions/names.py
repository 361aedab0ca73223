"""What a name stands for, and the error if it stands for nothing."""

from contextlib import suppress
from itertools import chain

import numpy as np

from mcl.errors import MclError, counted, did_you_mean, listing
from mcl.language.environment.frames import Frame, Label
from mcl.language.environment.state_codes import indices_of
from mcl.language.values import scalars
from mcl.language.values.types import MISSING, Missing, Value
from mcl.language.values.vectors import gather
from mcl.language.vocabulary import FUNCTIONS
from mcl.syntax import tree

CONSTANTS: dict[str, Value] = {"true": True, "false": False, "inf": scalars.INFINITY}


def lookup(name: tree.Name, frame: Frame) -> Value | Missing:
    """What a name stands for, or MISSING."""
    text, model = name.text, frame.model
    if (value := frame.local(name.constant)) is not MISSING:
        return _through_label(value, frame)
    if model and not frame.in_function and text in model:
        require_one_reading(name, frame)
        if text in model.axes:
            return frame.variable(model.axes[text])
        if label := model.labels.get(text):
            return label.holds(None, frame) if label.state is MISSING else label.state
        if text in model.rewards:
            return gather(model.rewards[text], np.atleast_1d(indices_of(frame.codes(), model.states)))
        return model.symbol(text)
    if (value := frame.env.get(name.constant)) is not MISSING:
        return _through_label(value, frame)
    value = model.symbol(text) if model else MISSING
    return CONSTANTS.get(text, MISSING) if value is MISSING and not name.quoted else value


def _through_label(value: Value, frame: Frame) -> Value:
    """Inside a model, a constant that holds the name of a label of one state stands for that state."""
    if frame.model and frame.model.labels and not frame.in_function:
        if type(value) is list:
            return [_through_label(part, frame) if type(part) is str else part for part in value]
        if type(value) is str and (label := frame.model.labels.get(value)) and label.state is not MISSING:
            return label.state
    return value


def label_named(expression: tree.Expression, frame: Frame) -> Label | None:
    """The model's label that an expression names, if it does."""
    if not (isinstance(expression, tree.Name) and frame.model and expression.text in frame.model.labels):
        return None
    if not frame.sees_model(expression.constant):
        return None
    require_one_reading(expression, frame)
    return frame.model.labels[expression.text]


def require_one_reading(name: tree.Name, frame: Frame) -> None:
    """In a query, a name of the model must not be a constant too."""
    if frame.in_query and frame.model and frame.env.has(name.constant):
        message = f"{name.text} is both a name of {frame.model.title} and a constant set by let"
        raise MclError(message, f'write "{name.text}" in quotes for the first, or rename one of them', name.span)


def undefined(name: tree.Name, frame: Frame) -> MclError:
    text, model = name.text, frame.model
    topics = frame.env.answerer.topics()
    entries = [entry for table in ("functions", "queries", "statements") for entry in topics[table].get(text, ())]
    if entries and not (model and did_you_mean(text, model)):
        usage = ", ".join(entry.usage for entry in entries)
        return MclError(f"{text} is not a value", f"it is used as: {usage}", name.span)
    if text == "rest":
        way_out = 'write it after a colon, as in "rain -> sun: rest", and not in a list, a map or a call'
        return MclError('"rest" stands only for a probability in a rule', way_out, name.span)
    if text == "else":
        return MclError('"else" stands only alone, on the left of a rule', 'put any "when" after a branch', name.span)
    if not model and _is_node(text, frame):
        way_out = "use it in a condition such as prob {A == yes}, after expect, or in a function that those call"
        return MclError(f"{text} is a node, which has no one value here", way_out, name.span)
    close = did_you_mean(text, chain(model or (), frame.env.scope.names, () if model else topics["queries"]))
    if model and not frame.in_function:
        known = (
            f"its names are {listing(dict.fromkeys(model))}"
            if any(True for _ in model)
            else f"its states are {listing(model.states)}"
        )
        return MclError(f"{text} is not a state or any other name of {model.title}", close or known, name.span)
    return MclError(
        f"{text} is not defined", close or f'define it with let, or write "{text}" for the name itself', name.span
    )


def _is_node(text: str, frame: Frame) -> bool:
    with suppress(MclError):
        return any(text in frame.env.answerer.symbols(model, frame.env).nodes for model in frame.env.scope.models)
    return False


def changes(update: tree.Update, frame: Frame) -> list[tuple[int, tree.Expression]]:
    """The axis and the new value of each variable that `(b = b - 1)` names."""
    axes = frame.model.axes if frame.model and not frame.in_function else {}
    names = [change.name.text for change in update.changes]
    for place, change in enumerate(update.changes):
        if names[place] not in axes:
            way_out = did_you_mean(names[place], axes) or 'to compare, write "=="'
            raise MclError(f"{names[place]} is not a variable of the state", way_out, change.name.span)
        if names[place] in names[:place]:
            raise MclError(f"{names[place]} is changed twice", span=change.span)
    return [(axes[change.name.text], change.value) for change in update.changes]


def undefined_function(name: tree.Name, frame: Frame) -> MclError:
    if entries := frame.env.answerer.topics()["queries"].get(name.text):
        return MclError(f"there is no function {name.text}", f"the query is written {entries[0].usage}", name.span)
    close = did_you_mean(name.text, chain(FUNCTIONS, frame.env.scope.names))
    own = "a function can use only what is defined before it, so it cannot call itself"
    return MclError(f"there is no function {name.text}", own if frame.in_function and not close else close, name.span)


def require_arity(name: str, count: int) -> None:
    """Of a built-in function."""
    fewest, most = FUNCTIONS[name].arity
    if not fewest <= count <= most:
        raise MclError(f"{name} cannot take {counted(count, 'argument')}", f"write {FUNCTIONS[name].usage}")

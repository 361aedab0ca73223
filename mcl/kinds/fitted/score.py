"""`score MODEL`: how well a fitted model accounts for its data."""

import math

import numpy as np

from mcl.core.model import Model
from mcl.core.results import Axis, Result
from mcl.core.task import Method, Task
from mcl.errors import MclError
from mcl.language.queries.specs import AnySpec, QuerySpec
from mcl.language.vocabulary import FITTED_WEATHER, Entry, Operand


def _score(model: Model, task: Task[None]) -> Result:
    if model.score is None:
        raise MclError(
            f"{task.model_name} has no score", "only a model from fit has one; a network needs complete cases"
        )
    loglik, parameters, observations = model.score
    bic = -2 * loglik + (parameters and parameters * math.log(observations))
    axis = Axis("key", "", ("loglik", "parameters", "observations", "bic"))
    return Result("numbers", np.array([loglik, parameters, observations, bic]) + 0.0, (axis,))


SCORE: AnySpec = QuerySpec(
    "score",
    Operand.MODEL,
    help=Entry(
        "score MODEL",
        "A fitted model's log-likelihood, parameters, observations and BIC, of which the lowest is best.",
        FITTED_WEATHER + "\nscore fitted",
    ),
    bind=lambda binder: None,
    solvers={Method.COMPUTED: _score},
)

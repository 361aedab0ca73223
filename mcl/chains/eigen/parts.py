"""The diagonal blocks of a chain, whose eigenvalues together are the chain's."""

import numpy as np

from mcl.chains.chain import Chain, Jump
from mcl.chains.rows import Rows
from mcl.numerics.arrays import Ints


def restricted(chain: Chain, states: Ints) -> Chain:
    """The transitions among some states, which ascend. The rows total 1 or less."""
    if len(states) == len(chain):
        return chain
    indptr, indices, data = chain.rows
    degrees = indptr[states + 1] - indptr[states]
    bounds = np.append(0, np.cumsum(degrees))
    entries = np.arange(bounds[-1]) + np.repeat(indptr[states] - bounds[:-1], degrees)
    places = np.searchsorted(states, indices[entries])
    kept = np.append(states, -1)[places] == indices[entries]
    rows = Rows(np.append(0, np.cumsum(kept))[bounds], places[kept].astype(np.int32), data[entries[kept]])
    jump = chain.jump and Jump(chain.jump.chance[states], chain.jump.target[states])
    return Chain(rows, jump=jump if jump and all((part > 0).any() for part in jump) else None)

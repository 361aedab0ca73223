"""Checking a session's network against a joint distribution that lists every configuration, in Fractions."""

from fractions import Fraction

import numpy as np
import pytest

from mcl.errors import MclError


def assert_answers(session, joint, names, states, seen, findings):
    """`joint` weighs tuples of positions among `states`. `seen` maps a node's place to the position observed."""
    kept = {x: p for x, p in joint.items() if p and all(x[node] == state for node, state in seen.items())}
    given = f"| {', '.join(findings)}" if findings else ""
    if not kept:
        for query in (f"posterior * {given}", f"posterior * {given} exact", f"simulate {given} n=2"):
            with pytest.raises(MclError, match=r"impossible|no distribution|no configuration"):
                session.eval(query)
        return
    total = sum(kept.values())
    computed, sampled = (session.eval(f"posterior * {given} {how}") for how in ("", "antithetic n=2000 seed=1"))
    assert list(computed.value) == list(sampled.value) == names
    for node, name in enumerate(names):
        truth = [sum(p for x, p in kept.items() if x[node] == state) / total for state in range(len(states[node]))]
        doubles = np.array(truth, dtype=float)
        assert list(map(Fraction, session.eval(f'posterior "{name}" {given} exact').exact)) == truth
        np.testing.assert_allclose(computed.value[name], doubles, rtol=1e-12)
        np.testing.assert_allclose(sampled.value[name], doubles, atol=0.06)
    best = session.eval(f"explain * {given} exact")
    assert Fraction(best.exact) == max(kept.values()) / total
    assert set(best.value) <= set(names)
    cases = session.eval(f"simulate {given} n=20 seed=1").value
    assert list(cases) == names
    for case in zip(*cases.values(), strict=True):
        assert tuple(own.index(state) for own, state in zip(states, case, strict=True)) in kept

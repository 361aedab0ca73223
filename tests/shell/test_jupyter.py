"""A DataFrame goes into a real Jupyter kernel's cell, and the answer comes back with its labels."""

from jupyter_client.manager import run_kernel

CELLS = [
    "%load_ext mcl",
    """import numpy as np, pandas as pd
days = pd.date_range("2024-01-01", periods=200)
df = pd.DataFrame({"id": np.repeat([1, 2, 3], 200), "date": np.tile(days, 3)})
df["state"] = np.random.default_rng(1).choice(["dry", "wet"], len(df))
expected = pd.crosstab(df.state, df.groupby("id").state.shift(-1), normalize="index")
df = df.sample(frac=1, random_state=1)""",
    "%%mcl df\nchain c = fit df column=state by=id time=date\nc",
    "found = %mcl prob * -> * in 1",
    "np.testing.assert_allclose(found.to_pandas().loc[expected.index, expected.columns], expected)",
]


def test_a_data_frame_goes_in_and_comes_back(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shown = []
    with run_kernel() as kernel:
        for cell in CELLS:
            reply = kernel.execute_interactive(cell, output_hook=lambda message: shown.append(message["content"]))
            assert reply["content"]["status"] == "ok", reply["content"]
    assert any("95% low" in output.get("data", {}).get("text/html", "") for output in shown)

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


@pytest.fixture
def shell(tmp_path):
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))
    shell.run_cell("%load_ext mcl").raise_error()
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_a_cell_shows_tables_and_plots(shell):
    shell.user_ns["P"] = np.array([[0.5, 0.5], [0.25, 0.75]])
    with capture_output() as captured:
        shell.run_cell('%%mcl P\nchain c = P { states a, "<b>" }\nstationary\nplot stationary').raise_error()
    table, plot = (output.data for output in captured.outputs)
    assert "&lt;b&gt;</td>" in table["text/html"]
    assert "0.666667" in table["text/plain"]
    assert plot["image/png"][:4] in (b"\x89PNG", "iVBO")


def test_a_line_returns_its_result_and_keeps_its_braces(shell):
    shell.run_cell("%%mcl\nchain c = [[0.5, 0.5], [0.25, 0.75]] { states a, b }").raise_error()
    shell.run_cell("b = 'a'\nr = %mcl prob b -> {b} in 1").raise_error()
    assert shell.user_ns["r"].value == 0.75
    assert list(shell.user_ns["mcl_session"].models) == ["c"]


def test_an_error_stops_the_cell_with_no_traceback(shell):
    with capture_output() as captured:
        outcome = shell.run_cell("%%mcl\n1 + oops")
    assert not outcome.success
    assert "^^^^" in captured.stdout
    assert "Traceback" not in captured.stdout

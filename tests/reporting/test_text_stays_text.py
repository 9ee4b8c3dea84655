import io

import pandas as pd

from raytrain.reporting.tables.console import show, table
from raytrain.reporting.tables.frames import as_csv


def test_no_text_cell_of_a_csv_is_a_formula_and_numbers_keep_their_sign():
    rows = pd.DataFrame({"dataset": ["=cmd()", "@x", "plain"], "vs_bias": [-0.5, 0.5, None]}).convert_dtypes()
    read = pd.read_csv(io.StringIO(as_csv(rows)))
    assert read.dataset.tolist() == ["'=cmd()", "'@x", "plain"]
    assert read.vs_bias[0] == -0.5


def test_a_name_can_neither_style_nor_command_a_terminal(capsys):
    show(table(["name"], [["[bold]x\x1b[2J"]], names=1))
    assert "[bold]x\ufffd[2J" in capsys.readouterr().out

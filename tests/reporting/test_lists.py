import pandas as pd

import raytrain


def test_the_report_and_the_dashboard_show_lists_unless_the_run_kept_none(run, tmp_path):
    raytrain.sweep("generated:400", "popularity", out=tmp_path)
    assert "Their latest items" in run("report", tmp_path, "--format=markdown")[1]
    assert b"list of generated-user-" in (tmp_path / "studies.db").read_bytes()
    file = tmp_path / "models/generated-400-0/popularity/test_predictions.parquet"
    pd.read_parquet(file).drop(columns=["latest", "chosen"]).to_parquet(file)
    code, out, _ = run("report", tmp_path, "--format=markdown")
    assert (code, "Their latest items" in out) == (0, False)

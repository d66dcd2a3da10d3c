import polars as pl

from benchmarks.stream_command import find_error
from ebbscan import IncrementalDBSCAN, save


def test_lost_rows_and_wrong_labels_are_noticed(tmp_path):
    table = pl.DataFrame({"x": [0.0, 1.0, 9.0], "y": 0.0})

    def error(written, learnt):
        table.write_csv(tmp_path / "in.csv")
        written.write_csv(tmp_path / "out.csv")
        save(IncrementalDBSCAN(1.5, 2).fit(learnt.to_numpy()), tmp_path / "state")
        return find_error(tmp_path / "in.csv", tmp_path / "out.csv", tmp_path / "state")

    assert error(table, table) is None
    assert "input's rows" in error(table.head(2), table)
    assert "marked core" in error(table, table.reverse())

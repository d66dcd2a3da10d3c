"""`cluster` with its methods and extras, `compare` and `outliers`."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from oracle import assert_same_partition, brute_force_dbscan

import ebbscan
from ebbscan.cli import main
from ebbscan.cli.methods import METHODS

RNG = np.random.default_rng(0)
KINDS = RNG.integers(3, size=300)
POINTS = (RNG.normal(size=(300, 2)) + np.array([[0, 0], [15, 0], [0, 15]])[KINDS]).round(3)
TABLE = pl.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "kind": KINDS * 1000})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command on `table` in an empty folder, and return what it printed, parsed if it is JSON."""
    monkeypatch.chdir(tmp_path)

    def run(line, table=TABLE):
        table.write_csv("in.csv")
        command, *options = line.split()
        main([command, "in.csv", *options])
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in options else printed

    return run


def written(column="cluster"):
    return pl.read_csv("out.csv")[column].to_numpy()


def test_with_no_option_units_do_not_matter_and_no_row_is_lost(run):
    table = pl.DataFrame({"name": [f"n{row}" for row in range(300)], "x": POINTS[:, 0] * 1e6, "y": POINTS[:, 1]})
    table[5, "y"] = None
    summary = run("cluster -o out.csv --json", table)
    assert (summary["method"], summary["clusters"], summary["used"]) == ("adaptive", 3, ["x", "y"])
    assert "set aside" in summary["encoding"]["name"]
    assert ebbscan.scores.ari(KINDS, written()) > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_the_labels_of_its_estimator(run, method):
    summary = run(f"cluster --method {method.upper()} --scale none --truth KIND -o out.csv --json")
    model = getattr(ebbscan, METHODS[method])()
    model.set_params(
        **{name: value for name, value in [("eps", "auto"), ("border", "nearest")] if name in model.get_params()}
    )
    assert_array_equal(written(), model.fit_predict(POINTS))
    assert summary["used"] == ["x", "y"]
    assert summary["scores"]["ari"] == pytest.approx(ebbscan.scores.ari(KINDS, written()))


def test_scale_range_maps_numbers_to_the_unit_interval(run):
    run("cluster --scale range --eps 0.03 --ignore kind -o out.csv")
    scaled = (POINTS - POINTS.min(axis=0)) / np.ptp(POINTS, axis=0)
    assert_array_equal(written(), brute_force_dbscan(scaled, 0.03, 5)[0])


def test_a_radius_given_by_set_is_in_the_units_of_the_data(run):
    run("cluster --method dmdbscan --set eps-levels=0.5, --columns x,y -o out.csv")
    assert_same_partition(written(), brute_force_dbscan(POINTS, 0.5, 5)[0])


@pytest.mark.parametrize("scaling", ["--eps 0.5", "--eps 0.025 --scale range"])
def test_denoised_columns_hold_the_medians_in_the_units_of_the_data(run, scaling):
    run(f"cluster --method amf-idbscan {scaling} --ignore kind --denoised -o out.csv")
    low, span = (POINTS.min(axis=0), np.ptp(POINTS, axis=0)) if "range" in scaling else (0, 1)
    model, expected = ebbscan.AMFIDBSCAN(float(scaling.split()[1])).fit((POINTS - low) / span), POINTS.copy()
    expected[model.filtered_] = model.replacements_ * span + low
    assert model.filtered_.any()
    assert_array_equal(written("filtered"), model.filtered_)
    np.testing.assert_allclose(np.c_[written("x_denoised"), written("y_denoised")], expected, atol=1e-9)


@pytest.mark.parametrize("options", ["", "--eps 1", "--method vmdbscan"])
def test_a_saved_state_labels_the_table_again(run, options):
    run(f"cluster {options} --ignore kind --state model -o out.csv")
    fitted = written()
    run("predict --state model -o out.csv")
    assert (written() == fitted).mean() > 0.98


def test_compare_scores_every_method_and_passes_on_what_each_can_take(run):
    results = {result["method"]: result for result in run("compare --truth kind --eps 1 --json")}
    assert set(results) == set(METHODS) - {"incremental"}
    expected = ebbscan.scores.score_all(KINDS, brute_force_dbscan(POINTS, 1, 5)[0], POINTS)
    assert {name: results["dbscan"][name] for name in expected} == pytest.approx(expected)
    lines = run("compare --truth kind --method dbscan,canopy").splitlines()
    assert " ".join(lines[-3].split()) == "method clusters unclustered F error % purity entropy SSE ARI seconds"


def test_scores_that_are_undefined_are_null(run):
    assert run("cluster --eps 1e-9 --truth kind --json")["scores"]["purity"] is None


def test_outliers_are_explained_in_the_terms_of_the_table(run):
    table = pl.DataFrame({"pressure": np.r_[RNG.uniform(2, 2.4, 299).round(1), 9.1], "flow": POINTS[:, 0] * 1000})
    first = run("outliers --top 3 -o out.csv --json", table)["outliers"][0]
    assert first["index"] == written("outlier_score").argmax() == 299
    assert first["reason"] == written("reason")[299]
    assert first["reason"].startswith("pressure 9.1, where similar rows have 2.")
    assert f"300  {first['outlier_score']:5.2f}  {first['reason']}" in run("outliers", table)


def test_a_wild_number_and_a_misspelling_outrank_uncommon_categories(run):
    rng = np.random.default_rng(1)
    country = np.where(rng.random(3000) < 0.92, "home", np.char.add("land ", rng.integers(12, size=3000).astype(str)))
    table = pl.DataFrame({"pay": rng.normal(50, 5, 3000), "country": country, "side": ["north", "south"] * 1500})
    table[7, "pay"], table[9, "side"] = 500, "nroth"
    top = run("outliers --top 2 --json", table)["outliers"]
    assert {entry["index"]: entry["reason"].split()[0] for entry in top} == {7: "pay", 9: "side"}


def test_rows_that_only_score_equally_are_listed_apart(run):
    top = run("outliers --top 2 --json", pl.DataFrame({"x": [-9.5, -1, -0.5, 0, 0.5, 1, 9.5]}))["outliers"]
    assert [(entry["index"], entry["copies"]) for entry in top] == [(0, 1), (6, 1)]
    assert run("outliers --top 0 --json")["outliers"] == []


@pytest.mark.parametrize(
    ("options", "added"), [("", ["outlier_score", "outlier_reason"]), ("--label-column odd", ["odd", "odd_reason"])]
)
def test_a_table_keeps_a_reason_of_its_own(run, options, added):
    run(f"outliers -o out.csv {options}", TABLE.rename({"kind": "reason"}))
    assert pl.read_csv("out.csv").columns == ["x", "y", "reason", *added]


@pytest.mark.parametrize("line", ["cluster", "cluster --eps 1", "outliers"])
def test_names_that_look_like_patterns_are_only_names(run, line):
    table = TABLE.clone()
    table.columns = ["^a$", "*", "^k.*$"]
    assert len(run(f"{line} --ignore ^k.*$ -o out.csv --json", table)["used"]) == 2
    assert Path("out.csv").read_text().startswith("^a$,*,^k.*$,")


def test_the_radius_suggested_from_a_sample_suits_the_whole_table(run):
    rng = np.random.default_rng(2)
    points = rng.normal(size=(40_000, 2)) + np.array([[0, 0], [15, 0], [0, 15]])[np.arange(40_000) % 3]
    table = pl.DataFrame({"x": points[:, 0], "y": points[:, 1]})
    run(f"cluster -o out.csv --eps {run('cluster --eps 99 --json', table)['suggested_eps']}", table)
    assert ebbscan.scores.ari(np.arange(40_000) % 3, written()) > 0.95


def test_a_row_with_a_gap_gets_no_score_when_nothing_is_encoded(run):
    run("outliers --scale none -o out.csv", pl.DataFrame({"x": [1, None, 2, 3, 50], "y": [1, 1, 2, 1, 2]}))
    assert np.isnan(written("outlier_score")).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("line", ["cluster", "cluster --eps 1", "compare --truth kind --method dbscan"])
def test_report_is_written(run, line):
    run(f"{line} --report page.html")
    assert "in.csv" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cluster --method kmeans", "--method must be one of"),
        ("cluster --method canopy --eps 1", "canopy takes no --eps"),
        ("cluster --method adaptive --eps 1", "adaptive takes no --eps"),
        ("cluster --set speed=9", "no parameter 'speed'"),
        ("cluster --set speed", "name=value"),
        ("cluster --method vmdbscan --set cooling=hot", "cooling"),
        ("cluster --denoised -o out.csv", "amf-idbscan"),
        ("cluster --truth kind --columns x,kind", "stay out of the features"),
        ("cluster --method amf-idbscan --denoised -o out.csv --label-column filtered", "another --label-column"),
        ("cluster --truth sort", "'sort'"),
        ("cluster --report in.csv", ".html"),
        ("cluster --report nowhere/page.html", "missing or read-only"),
        ("cluster --state in.csv", "a file of its own"),
        ("cluster --scheduler local --eps 1 --truth kind", "drop --truth"),
        ("cluster --geo x,y --scale range", "distort"),
        ("compare --set speed=9", "'speed'"),
        ("outliers --top -1", "--top"),
    ],
)
def test_bad_options_get_one_sentence_and_no_output(run, capsys, line, cause):
    with pytest.raises(SystemExit, match="2"):
        run(line)
    assert cause in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["in.csv"]

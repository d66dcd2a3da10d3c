import shutil
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from ebbscan import TableEncoder, summarize
from ebbscan.report.cluster_page import write_cluster_report
from ebbscan.report.colours import PALETTE
from ebbscan.report.compare_page import write_compare_report
from ebbscan.report.plane import lay_flat, thin
from ebbscan.report.stream_page import write_stream_report

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">$$x$$"
PLOTS = "[...Bokeh.index.all_views()].filter(view => view.model.type === 'Figure')"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a page, and fail if it logs an error or asks for anything but itself."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_page(path, charts):
        page.goto(path.as_uri())
        page.wait_for_function(f"Bokeh.documents.length == {charts} && Bokeh.documents.every(each => each.is_idle)")
        return page

    yield open_page
    page.close()
    assert faults == []


def blobs(rows, width):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 4 - 1
    return rng.normal(size=(rows, width)) + 10 * rng.normal(size=(4, width))[labels], labels


def write(path, table, labels, metric="euclidean", encoder=None, **options):
    profiles = summarize(table, labels, encoder or table.columns, geo=metric == "geo")
    summary = {"rows": len(table), "clusters": len(profiles), "noise": int((labels < 0).sum()), "profiles": profiles}
    summary |= {"metric": metric, "eps": 0.5, "min_samples": 5, "notes": []}
    summary |= {"columns": table.columns, "used": table.columns}
    points = encoder.transform(table) if encoder else table.to_numpy()
    options.setdefault("k_distances", np.linspace(0, 1, 50))
    write_cluster_report(path, summary, table, points, labels, encoder=encoder, **options)
    return path


def test_the_tables_text_stays_text(tmp_path, visit):
    points, labels = blobs(200, 2)
    table = pl.DataFrame({MARKUP: points[:, 0], "y": points[:, 1], "kind": np.where(labels == 1, MARKUP, "plain")})
    options = {"encoder": TableEncoder().fit(table), "title": MARKUP, "outliers": [(4, 9.5, MARKUP)]}
    page = visit(write(tmp_path / "report.html", table, labels, k_distances=None, **options), charts=2)
    assert page.inner_text("h1") == MARKUP
    assert page.inner_text("#outliers tr:last-child").split("\t") == ["5", "9.500", "noise", MARKUP]
    assert page.locator("img").count() == 0


def test_a_map_has_true_proportions_and_zooms(tmp_path, visit):
    points, labels = blobs(400, 2)
    table = pl.DataFrame(points / 1000 + [60, 10], schema=["lat", MARKUP])
    page = visit(write(tmp_path / "report.html", table, labels, "geo"), charts=2)
    scales = f"""() => {{ const {{frame}} = {PLOTS}.find(view => view.model.match_aspect);
        return [frame.x_scale, frame.y_scale].map(scale => Math.abs(scale.compute(1) - scale.compute(0))) }}"""
    east, north = page.evaluate(scales)
    assert east / north == pytest.approx(0.5, rel=0.01)
    page.hover("#picture")
    page.mouse.wheel(0, -300)
    page.wait_for_function(f"({scales})()[0] > {1.05 * east}")


@pytest.mark.parametrize(("rows", "width"), [(1, 2), (40, 1), (40, 300)])
def test_odd_shapes_and_pure_noise_still_draw(tmp_path, visit, rows, width):
    table = pl.DataFrame(blobs(rows, width)[0], orient="row")
    assert "No cluster" in visit(write(tmp_path / "report.html", table, np.full(rows, -1)), charts=2).inner_text("main")


def test_a_million_rows_fit_in_ten_megabytes(tmp_path):
    points = np.random.default_rng(0).random((1_000_000, 2))
    labels = (points[:, 0] * 50).astype(int) - 1
    assert write(tmp_path / "report.html", pl.DataFrame(points), labels).stat().st_size < 10e6


def test_binning_counts_every_row_and_keeps_a_far_one():
    points, labels = blobs(20_000, 2)
    points[777] = 1e30
    dots, counts = thin(lay_flat(points, labels, "xy", "euclidean"), labels < 0, 1000)
    assert 100 < len(dots) <= 1000
    assert counts.sum() == len(points)
    assert 777 in dots


def test_the_projection_shows_clusters_and_not_the_widest_noise():
    points = np.random.default_rng(0).normal(size=(600, 5)) * [4, 4, 4, 0.2, 1]
    labels = np.arange(600) % 2
    points[:, 3] += 5 * labels
    plane = lay_flat(points, labels, "abcde", "euclidean")
    assert plane.x_label == "mostly d"
    assert abs(np.corrcoef(plane.x, labels)[0, 1]) > 0.9


@pytest.mark.parametrize("moments", [[100, 200, 300], [datetime(2024, 1, 1) + timedelta(day) for day in range(3)], [5]])
def test_a_stream_keeps_colours_with_ids(tmp_path, visit, moments):
    sizes = [{0: 50, 1: 9, -1: 4}, {0: 20, 1: 30, 2: 8}, {2: 40, -1: 2}][-len(moments) :]
    steps = [{"at": at, "sizes": now} for at, now in zip(moments, sizes, strict=True)]
    events = [{"at": moments[-1], "kind": "merged", "cluster": 2, "others": [0, 1]}]
    write_stream_report(tmp_path / "report.html", steps, events, axis=MARKUP)
    page = visit(tmp_path / "report.html", charts=1)
    assert "took in 0, 1" in page.inner_text("#events")
    assert PALETTE[2] in page.locator("#clusters .chip").first.get_attribute("style")


def test_methods_stand_side_by_side(tmp_path, visit):
    points, labels = blobs(300, 3)
    results = [
        {"method": "good", "labels": labels, "clusters": 3, "scores": {"ari": 0.98765}},
        {"method": "failed", "labels": None, "note": MARKUP},
    ]
    write_compare_report(tmp_path / "report.html", results, points, "abc", truth=np.array(["a", "b", "c"])[labels])
    page = visit(tmp_path / "report.html", charts=2)
    assert all(text in page.inner_text("#scores") for text in ("good\t3\t0.988", MARKUP))


def test_pointing_at_a_dot_names_its_row(tmp_path, visit):
    table = pl.DataFrame({MARKUP: [0.0, 5.0, 10.0], "y": [0.0, 5.0, 10.0]})
    page = visit(write(tmp_path / "report.html", table, np.array([0, 7, 0]), outliers=[(1, 3.0, MARKUP)]), charts=2)
    x, y = page.evaluate(f"""() => {{ const view = {PLOTS}.find(view => view.model.match_aspect);
        const box = view.el.getBoundingClientRect();
        return [box.x + view.frame.x_scale.compute(5), box.y + view.frame.y_scale.compute(5)] }}""")
    page.mouse.move(x, y, steps=3)
    page.locator(".bk-tooltip-row-value", has_text=f"row 2: {MARKUP}").wait_for()
    assert "7" in page.locator(".bk-tooltip-row-value").all_inner_texts()
    assert page.locator("img").count() == 0


def test_a_small_far_cluster_does_not_take_over_the_projection():
    labels = np.r_[np.arange(970) % 4, np.full(30, 4)]
    centres = np.array([[0, 0, 0], [8, 0, 0], [0, 8, 0], [8, 8, 0], [4, 4, 60]])
    plane = lay_flat(centres[labels] + np.random.default_rng(0).normal(size=(1000, 3)), labels, "abc", "euclidean")
    assert "c" not in plane.x_label + plane.y_label

"""report.html in a real browser. The maps are made by hand, so that nothing has to be compiled."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from jaxphase.geometry.lattice import simplex_lattice
from jaxphase.geometry.sections import CORNERS
from jaxphase.geometry.space import Space
from jaxphase.mapping.rounds import FieldMap
from jaxphase.results.phase_map import PhaseMap
from jaxphase.samples.axes import Axes
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.record import Samples

HOSTILE = "<a href=x>y</a></script><img src=x>"
FIELDS = ("alpha", "Mg2Si+alpha", HOSTILE)
AXES = Axes(Space(("Al", "Mg", "Si"), ("T",), "T"), ("Al", "Mg", "Si", "T"), ("at%", "at%", "at%", "K"))
# Of the tie-lines that plotly has drawn, and of the names.
SHAPES, NAMES = "#map .shapelayer path", "#map .annotation-text"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Over 50,000 candidates at ten temperatures. The second measurement is doubtful."""
    lattice = simplex_lattice(3, 100)
    points = np.vstack([np.column_stack([lattice, np.full(len(lattice), t)]) for t in range(500, 1000, 50)])
    field = (points[:, :3] + [0, 1e-3, 2e-3]).argmax(1)
    measured = np.array([[0.8, 0.1, 0.1, 750], [0.1, 0.7, 0.2, 500], [0.1, 0.1, 0.8, 750]])
    samples = replace(Samples.of(AXES.space, measured, FIELDS), axes=AXES)
    (chosen,) = np.flatnonzero(np.isclose(points, [0.5, 0.3, 0.2, 750]).all(1))
    chance, rival = np.full(len(points), 0.8), np.array(FIELDS, object)[(field + 1) % 3]
    found = FieldMap(
        *(FIELDS, np.zeros(3, bool), field, chance, 1.15 - chance, np.array([chosen]), 0.8, False),
        *(np.array([0, 0.9, 0]), ()),
        rival=rival,
        rival_probability=0.95 - chance,
    )
    candidates = replace(Candidates.of(points), frame=AXES.frame(points))
    settings = {"nimo": False, "range": None, "strategy": "default"}
    folder = tmp_path_factory.mktemp("report")
    PhaseMap(samples, None, candidates, found, None, settings, 0).save(folder)
    return folder / "report.html"


@pytest.fixture
def opened(browser):
    """Opens a page, which must ask for nothing and raise no error."""
    faults = []

    def open_page(path, **device):
        page = browser.new_page(**device)
        page.on(
            "request",
            lambda own: own.url.startswith((path.as_uri(), "data:", "blob:")) or faults.append(own.url),
        )
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert faults == []


def on_screen(page, x, y):
    """The pixel of a place on a ternary's plot."""
    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map").bounding_box()
    (left, right), (low, high) = page.evaluate("[map.layout.xaxis.range, map.layout.yaxis.range]")
    return box["x"] + box["width"] * (x - left) / (right - left), box["y"] + box["height"] * (high - y) / (
        high - low
    )


def point_at(page, fractions, text):
    page.mouse.move(*on_screen(page, *np.array(fractions) @ CORNERS), steps=2)
    page.wait_for_selector(f"#readout:has-text('{text}')")
    return page.inner_text("#readout").splitlines()


def test_the_map_is_explored(opened, report):
    assert report.stat().st_size < 10e6
    page = opened(report, viewport={"width": 1100, "height": 1100})
    assert page.locator("#map").bounding_box()["width"] == page.locator("h1").bounding_box()["width"]
    assert point_at(page, [0.6, 0.3, 0.1], "Al 60 ") == [
        "Al 60 at%, Mg 30 at%, Si 10 at%, T 750 K",
        "α: 80%",
        "or Mg₂Si + α: 15%",
    ]

    assert f"{HOSTILE}: 80%" in point_at(page, [0.2, 0.2, 0.6], "Si 60 ")
    assert HOSTILE in page.locator(NAMES).all_text_contents()
    assert page.locator("a[href=x], #map text a, img[src=x]").count() == 0

    page.uncheck("input[value=Names]")
    page.wait_for_selector(f"{NAMES}:text-is('α')", state="detached")
    page.locator("#slice").fill("9")
    assert point_at(page, [0.7, 0.2, 0.1], "Al 70 ")[0].endswith("T 950 K")

    whole = np.ptp(page.evaluate("map.layout.xaxis.range"))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 0.15, 0.5), steps=3)
    page.mouse.up()
    page.wait_for_function(f"() => map.layout.xaxis.range[1] - map.layout.xaxis.range[0] < {whole / 2}")
    page.click("#map [data-attr=zoom][data-val=reset]")
    page.wait_for_function(f"() => map.layout.xaxis.range[1] - map.layout.xaxis.range[0] > {whole * 0.99}")


def test_measurements_are_tied_to_their_marks_and_recipes_follow_the_mass(opened, report):
    page = opened(report)
    first = page.locator("tr[data-id]").first
    assert first.inner_text().split("\t")[:3] == ["1", "90% doubt", "10"]
    first.click()
    page.wait_for_selector("#level:text-is('T = 500 K')")
    ring = page.evaluate("map.layout.shapes[0]")
    np.testing.assert_allclose([ring["xanchor"], ring["yanchor"]], [0.1, 0.7, 0.2] @ CORNERS, atol=1e-4)
    page.locator("#slice").fill("5")
    point_at(page, [0.8, 0.1, 0.1], "row: 0")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_selector("tr[data-id='0'][aria-current]")

    assert "It may be Mg2Si+alpha instead (15%)." in page.inner_text("body")
    page.fill("#mass", "20")
    grams = np.array([0.5 * 26.982, 0.3 * 24.305, 0.2 * 28.085])
    shown = [float(cell) for cell in page.locator("td[data-share]").all_inner_texts()]
    np.testing.assert_allclose(shown, 20 * grams / grams.sum(), atol=1e-3)

    page.emulate_media(media="print")
    assert page.is_visible(".still img") and page.is_hidden("#map")


def test_tie_lines_are_read_on_a_phone(opened, tmp_path):
    pytest.importorskip("pycalphad")
    from jaxphase import equilibrium
    from jaxphase.data import example

    result = equilibrium(example("pbsn.tdb"), "Pb,Sn", "400:600:50", step=0.1, workers=1)
    result.save(tmp_path)
    page = opened(
        tmp_path / "report.html", viewport={"width": 380, "height": 800}, has_touch=True, is_mobile=True
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    # The eutectic of this database is at 454.6 K, between two of the grid's temperatures.
    assert {"454 K", "455 K"} & set(page.locator(NAMES).all_text_contents())
    box = page.locator("#map .nsewdrag").bounding_box()
    page.touchscreen.tap(box["x"] + 0.4 * box["width"], box["y"] + 0.5 * box["height"])
    page.wait_for_selector("#readout:has-text('Sn 40 at%, Pb 60 at%, T 500 K')")
    rows = result.equilibria.query("x_sn == 0.4 and T == 500")
    assert len(rows) == 2
    assert all(
        f"{100 * own.fraction:.0f} mol% {own.phase}" in page.inner_text("#readout")
        for own in rows.itertuples()
    )
    page.wait_for_function(f"() => document.querySelectorAll('{SHAPES}').length == 4")

"""The report, and what a notebook shows, in headless Chromium."""

import os
import shutil

import numpy as np
import pytest

import workbench as wb
from tests.report.sweeps import failure, made_up
from tests.results.trees import autoregressive, make_tree
from workbench.report.sweep.page import write_sweep

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(2)</script>",
    '"><iframe src="page.html">',
    r"$\oops$ {{ 7 * 7 }} &amp;",
    "北京 القاهرة",
    "long" * 30,
]
LABELS = [*HOSTILE, *(f"n{number}" for number in range(24))]
# As text, these would sort in another order.
MEANS = np.array([-200, -3, 100, 9, 1e-9, 25_000, *range(30, 54)])
PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("WORKBENCH_REQUIRE_BROWSER") else pytest.skip)(
            "No Chromium is on PATH."
        )
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def draws():
    effects = autoregressive(1, (2, 600, len(LABELS)))
    effects[0, :, 9] += 3
    effects = (effects - effects.mean(axis=(0, 1))) * np.minimum(abs(MEANS), 1) + MEANS
    posterior = {"a": effects, "broken": np.full((2, 600), np.nan)}
    statistics = {"diverging": effects[..., 0] > -198}
    return make_tree(posterior, statistics, coords={"a": LABELS}, label=HOSTILE[0], model=HOSTILE[1])


@pytest.fixture(scope="module")
def report(draws, tmp_path_factory):
    return wb.write_report(draws, tmp_path_factory.mktemp("page") / "report.html", title=HOSTILE[2]).as_uri()


def column(page, heading, table="#all-estimates"):
    place = page.locator(f"{table} th").all_text_contents().index(heading) + 1
    return page.locator(f"{table} tbody tr:not([hidden]) td:nth-child({place})").all_text_contents()


def click(page, heading, table="#all-estimates"):
    page.locator(f"{table} th", has_text=heading).first.click()


def sorts_as_numbers_with_gaps_last(page):
    names = [f"a[{LABELS[place]}]" for place in np.argsort(MEANS)]
    click(page, "mean")
    assert column(page, "variable") == [*names, "broken"]
    click(page, "mean")
    assert column(page, "variable") == [*names[::-1], "broken"]
    click(page, "bulk ESS")
    assert column(page, "variable")[0] == "a[n3]"
    click(page, "variable")
    assert [name for name in column(page, "variable") if name[2] == "n"] == [f"a[{n}]" for n in LABELS[6:]]
    click(page, "mean", "#estimates")
    means = [float(cell) for cell in column(page, "mean", "#estimates") if cell != "-"]
    assert means == sorted(means)


def filters_by_plain_text_and_by_failure(page):
    page.fill("[type=search]", "</SCRIPT> alert(")
    assert column(page, "variable") == [f"a[{HOSTILE[1]}]"]
    assert page.text_content("output") == "1 of 31 rows"
    page.fill("[type=search]", "")
    page.check("[type=checkbox]")
    assert set(column(page, "variable")) == {"a[n3]", "broken"}
    page.uncheck("[type=checkbox]")


def links_every_section_in_its_contents(page):
    anchors = page.eval_on_selector_all("nav a", "links => links.map(link => link.hash.slice(1))")
    assert anchors == page.eval_on_selector_all("section", "all => all.map(section => section.id)")
    assert len(set(anchors)) == len(anchors) > 6
    assert page.eval_on_selector_all("a", "links => links.every(link => document.querySelector(link.hash))")


def keeps_labels_as_text(page):
    assert page.text_content("h1") == page.title() == HOSTILE[2]
    assert page.text_content("#model pre").strip() == HOSTILE[1]
    assert {f"a[{label}]" for label in HOSTILE} <= set(column(page, "variable"))
    assert page.locator("iframe, img:not(picture > img)").count() == 0
    assert page.locator("script").count() == 1


def fits_a_phone_with_plots_near_their_own_size(page):
    page.set_viewport_size(PHONE)
    page.wait_for_function("[...document.images].every(img => img.complete && img.naturalWidth < 450)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    scales = page.evaluate("[...document.images].map(img => img.width / img.naturalWidth)")
    assert len(scales) > 3
    assert min(scales) > 0.75


def cuts_no_table_off_in_print(page):
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert page.eval_on_selector_all(
        ".scroll", "all => all.every(box => box.scrollHeight <= box.clientHeight + 9)"
    )


def visit(browser, address):
    page, events = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: events.append(message))
    page.goto(address)
    return page, events


def test_the_report_works_with_no_errors_and_no_requests(browser, report):
    """One visit serves for all, since a browser is costly to start in each of several workers."""
    page, events = visit(browser, report)
    for check in (
        links_every_section_in_its_contents,
        keeps_labels_as_text,
        sorts_as_numbers_with_gaps_last,
        filters_by_plain_text_and_by_failure,
        fits_a_phone_with_plots_near_their_own_size,
        cuts_no_table_off_in_print,
    ):
        check(page)
    assert events == [report]

    plain = browser.new_page(java_script_enabled=False)
    plain.goto(report)
    assert len(column(plain, "variable")) == 31
    assert not plain.is_visible("[type=search]")


def test_a_sweep_s_report_keeps_its_values_as_text_and_fits_a_phone(browser, tmp_path):
    def runs(model, n, seed):
        row = {
            "label": HOSTILE[0],
            "variable": HOSTILE[3],
            "mean": n,
            "sd": seed / n,
            "bic": len(model) + seed,
        }
        return [failure(HOSTILE[1])] if n == seed == 1 else [row | {"outcomes_hash": str(n)}]

    sweep = made_up({"model": HOSTILE, "data.n": [1, 10, 100], "seed": [1, 2]}, runs)
    report = write_sweep(tmp_path, HOSTILE[2], *sweep, HOSTILE[1]).as_uri()
    page, events = visit(browser, report)
    links_every_section_in_its_contents(page)
    assert f"model = {HOSTILE[4]}" in page.text_content("#findings")
    assert set(column(page, "cause", "#troubles")) == {HOSTILE[1]}
    assert page.locator("script, iframe, img:not(picture > img)").count() == 0
    page.click("#scores summary")
    assert page.is_visible("#scores table")
    fits_a_phone_with_plots_near_their_own_size(page)
    cuts_no_table_off_in_print(page)
    assert events == [report]


def test_a_notebook_s_own_elements_keep_their_styles(browser, draws):
    own = '<div id="own"><h2>a</h2><pre class="text ok">b</pre><table><tr><td><code>c</code></table></div>'
    styles = """[document.body, ...document.querySelectorAll("#own *")].map(element => {
        const style = getComputedStyle(element);
        return ["color", "background", "font", "padding", "border", "textAlign"].map(name => style[name]);
    })"""
    page = browser.new_page()
    page.set_content(own)
    before = page.evaluate(styles)
    page.set_content(own + wb.summary(draws)._repr_html_())
    assert page.evaluate(styles) == before
    assert page.locator("img, script, iframe").count() == 0
    assert page.eval_on_selector(".badge", "badge => getComputedStyle(badge).color") == "rgb(255, 255, 255)"

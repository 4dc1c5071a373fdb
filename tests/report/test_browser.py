import re

import pytest

from tests.incidents.streams import Stream
from tests.report.pages import eventful, report_of

MARKUP = "</svg></title><img src=x><script>document.title='ran'</script>\"'&amp;"


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.fixture
def show(page, tmp_path):
    """Opens a report, and fails if it logs a complaint or asks for anything but itself."""
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(media="screen", color_scheme="light")
    path = tmp_path / "report.html"
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def show(report):
        report.write(path)
        page.goto(path.as_uri())
        return page

    yield show
    assert (requests, complaints) == ([path.as_uri()], [])


def test_incidents_and_restarts_are_marked_where_they_happened(show):
    page = show(report_of(eventful()))
    frame = page.locator("#overview rect.frame").first.bounding_box()

    def row_of(selector):
        box = page.locator(f"#overview {selector}").bounding_box()
        return (box["x"] - frame["x"]) / frame["width"] * 12_000

    assert row_of("path.mark.anomaly") == pytest.approx(6_000, abs=40)
    assert row_of("path.mark.stuck") == pytest.approx(4_108, abs=40)
    assert row_of("path.restart") == pytest.approx(6_499, abs=40)
    assert page.locator("#overview path.threshold").bounding_box()["width"] > 0.99 * frame["width"]
    states = page.locator(".state").all_inner_texts()
    assert states == [
        "still open after 3.3 minutes",
        "accepted by time, wrong for 8.3 minutes",
        "recovered, stuck for 89 s",
    ]


def test_the_feature_to_blame_is_seen_to_leave_its_usual_range(show):
    figure = show(report_of(eventful())).locator(".incident").nth(1).locator("figure").first
    assert figure.locator("b").inner_text() == "heat"
    band, line = (figure.locator(part).bounding_box() for part in ("path.usual", "path.series"))
    assert line["y"] < band["y"] - band["height"]


def test_names_and_keys_stay_text(show):
    stream = eventful(names=["flow", MARKUP])
    stream.keys = [MARKUP] * len(stream)
    page = show(report_of(stream, title=MARKUP))
    assert page.title() == MARKUP
    assert page.locator("img, script").count() == 0
    assert page.locator("#keys td").first.inner_text() == MARKUP
    assert MARKUP in page.locator("figcaption b").all_inner_texts()


def test_a_key_leads_to_its_folded_incident_on_a_phone(show):
    stream = Stream.quiet(800, keys=list(range(8)) * 100)
    stream.alarms[400:408] = stream.extreme[400:408] = True
    page = show(report_of(stream))
    page.set_viewport_size({"width": 390, "height": 800})
    chart = page.locator(".incident").last.locator(".chart").first
    assert not chart.is_visible()
    page.get_by_role("link", name="0").click()
    chart.wait_for(state="visible", timeout=5_000)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("media, width", [("screen", 360), ("print", 700)])
def test_whole_charts_fit_a_phone_and_paper_with_labels_that_can_be_read(show, media, width):
    page = show(report_of(eventful()))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    boxes = page.locator(".frame, text").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect()).filter(box => box.width)"
    )
    assert boxes and all(0 <= box["left"] < box["right"] <= width for box in boxes)
    assert min(box["height"] for box in boxes) >= 12


def test_paper_has_every_incident_unfolded(show):
    stream = Stream.quiet(2_000)
    stream.alarms[200::200] = stream.extreme[200::200] = True
    page = show(report_of(stream))
    chart = page.locator(".incident").last.locator(".chart").first
    assert not chart.evaluate("chart => chart.checkVisibility()")
    page.emulate_media(media="print")
    assert chart.evaluate("chart => chart.checkVisibility()")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_badges_have_the_contrast_that_small_text_needs(show, scheme):
    def luminance(colour):
        parts = [(int(part) / 255 + 0.055) / 1.055 for part in re.findall(r"\d+", colour)]
        return 0.2126 * parts[0] ** 2.4 + 0.7152 * parts[1] ** 2.4 + 0.0722 * parts[2] ** 2.4 + 0.05

    page = show(report_of(eventful()))
    page.emulate_media(color_scheme=scheme)
    pairs = page.locator(".badge").evaluate_all(
        "all => all.map(one => getComputedStyle(one)).map(it => [it.color, it.backgroundColor])"
    )
    shades = [sorted(map(luminance, pair)) for pair in pairs]
    assert min(light / dark for dark, light in shades) >= 4.5

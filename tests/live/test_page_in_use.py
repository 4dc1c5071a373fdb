"""The live page under a person's mouse, finger and keyboard, in Chromium."""

import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from tests.live.plant import Plant  # noqa: E402

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
LONG = "plant-7/line-12/" + "x" * 150
HOT = {"a": 100, "b": 90, LONG: 80}


@pytest.fixture
def plant(cleanup):
    plant = Plant([*HOT, "c"], group=False).go(300).go(5, HOT)
    cleanup(plant.close)
    return plant


@pytest.fixture
def show(browser, plant, cleanup):
    url, errors = plant.serve(), []

    def show(path="/", **options):
        page = browser.new_page(**options)
        cleanup(page.close)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url + path)
        return page

    yield show
    assert not errors


def refresh(plant, page):
    """As the timer would, but now. One that the timer overtakes is dropped, and so tried again."""
    plant.get("/")
    page.evaluate(
        "async () => { for (let n = -1; n < nRefreshes; await refresh(false)) n = nRefreshes + 1 }"
    )


def middle(button):
    """Once it can be pressed. A trial click would scroll."""
    button.and_(button.page.locator(":not([aria-disabled])")).wait_for()
    box = button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_double_tap_answers_one_incident_and_undo_takes_it_back(plant, show):
    page = show(**PHONE | {"viewport": {"width": 360, "height": 900}})
    place = middle(page.locator(f"#dismiss-{plant.open('a')}"))
    # The second tap comes as the next card takes the place of the first, however late that is.
    page.evaluate(
        """([x, y]) => new MutationObserver((_, observer) => {
            if (!document.querySelector("#ended .incident")) return;
            observer.disconnect();
            busyUntil = 0;
            (window.tapped = document.elementFromPoint(x, y).closest("button")).click();
        }).observe(document.body, {childList: true, subtree: true})""",
        place,
    )
    page.touchscreen.tap(*place)
    page.locator("#ended .incident").wait_for()
    assert page.evaluate("tapped.id") == f"dismiss-{plant.open('b')}"
    reply = page.locator("#reply")
    assert "a, temp" in reply.inner_text() and reply.bounding_box()["height"] < 640 / 4
    reply.get_by_role("button", name="Undo").click()
    page.get_by_text("Took back a: temp up").wait_for()
    assert not plant.run.mutes and [one.key for one in plant.run.open_incidents] == ["b", LONG]


def test_a_new_arrival_under_the_mouse_is_not_answered(plant, show):
    page = show()
    place = middle(page.locator(f"#dismiss-{plant.open('a')}"))
    page.mouse.move(*place)
    plant.go(3, HOT | {"c": 500})
    refresh(plant, page)
    page.locator(f"#dismiss-{plant.open('c')}:not([aria-disabled])").wait_for()
    page.mouse.click(*place)
    page.get_by_text("moved under the pointer").wait_for()
    assert not plant.run.mutes


def test_a_refresh_keeps_selection_focus_typing_and_folds(plant, show):
    page, id = show(), plant.open("b")
    page.locator(f"#i{plant.open('a')} summary").click()
    page.get_by_label("For", exact=True).fill("45m")
    page.locator(f"#accept-{id}").focus()
    page.evaluate(f"getSelection().selectAllChildren(document.querySelector('#i{id} .subject'))")
    selected = page.evaluate("getSelection().toString()")
    plant.go(2, HOT | {"b": 900})
    refresh(plant, page)
    assert page.locator("#open .incident").first.get_attribute("id") == f"i{id}"
    assert page.evaluate("getSelection().toString()") == selected and "temp" in selected
    assert page.evaluate("document.activeElement.id") == f"accept-{id}"
    assert page.get_by_label("For", exact=True).input_value() == "45m"
    assert not page.locator(f"#accept-{plant.open('a')}").is_visible()


def test_a_phone_finds_a_key_and_plans_work_on_it(plant, show):
    page = show(**PHONE)
    page.get_by_label("Search").press_sequentially("line-12")
    page.locator("#keys tbody tr").nth(1).wait_for(state="detached")
    assert page.evaluate("[document.activeElement.id, innerWidth]") == ["search", 360]
    page.locator("#keys a").tap()
    page.locator("#readings .chart").first.wait_for()
    page.get_by_role("button", name="Silence").tap()
    page.locator("#mutes .mute").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert [mute.keys for mute in plant.run.mutes] == [(LONG,)]
    assert page.locator("#reply").bounding_box()["height"] < 640 / 4


def test_a_tab_that_newly_needs_a_token_says_so(plant, show):
    page = show()
    plant.let_in("hush")
    refresh(plant, page)
    assert "now needs its token" in page.locator("#stale").inner_text()
    page.get_by_role("button", name="Accept").first.click()
    page.locator("#reply", has_text="needs its token").wait_for()
    assert not plant.run.mutes

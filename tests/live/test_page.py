"""The page in Chromium, and who may use it."""

import json
import urllib.error
import urllib.request

import pytest

from benchmarks.live.servers import get, until
from tests.live.running import WARM_ROWS, Pump

MARKUP = "<img src=x onerror=\"document.title='ran'\">{{7*7}}&amp;"


@pytest.fixture
def watch(start, broker):
    def watch(*options, **variables):
        source = ["--mqtt", broker.start().url, "--topic", "plant/#", "--key", "topic:2"]
        watching = start("watch", *source, "--state", "s", "--listen", 0, *options, **variables)
        watching.says("Watching")
        return watching

    return watch


def fault(watching, pump):
    """Returns the id of the fault's incident."""
    pump.send(WARM_ROWS)
    pump.send(20, temp=96)
    return watching.raises_fault(key=pump.name)["id"]


def status_of(url, method="GET", **headers):
    headers = {name.replace("_", "-"): text for name, text in headers.items()}
    try:
        return urllib.request.urlopen(
            urllib.request.Request(url, None, headers, method=method)
        ).status
    except urllib.error.HTTPError as error:
        return error.code


def test_a_group_has_one_card_with_charts_and_one_answer(watch, broker):
    watching = watch()
    fault(watching, Pump(broker))
    second = Pump(broker, "p2", 1)
    second.send(WARM_ROWS)
    second.send(20, temp=96)
    group = watching.raises_fault(key=None)
    link = f"{watching.url}/incidents/{group['id']}"
    assert group["keys"] == ["p1", "p2"] and "<svg" in get(link)
    assert status_of(f"{link}/accept", "POST", X_River_Sonar="button") == 200
    watching.raises(id=group["id"], event="accepted")
    assert not watching.metric("open_incidents")


def test_the_page_follows_the_service_and_its_buttons_work(browser, watch, broker):
    watching = watch("--no-group")
    page, complaints = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.goto(watching.url)

    Pump(broker, "new").send(5)
    page.locator("tr", has_text="new").get_by_text("warming up").wait_for()
    first, second = fault(watching, Pump(broker, MARKUP)), fault(watching, Pump(broker, "p2", 1))
    page.locator(f"#open #i{second} svg").first.wait_for()
    assert MARKUP in page.locator(f"#i{first}").inner_text() and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.locator(f"#i{first}").get_by_role("button", name="Accept").click()
    watching.raises(id=first, event="accepted")
    page.locator(f"#ended #i{first} summary").click()
    Pump(broker, "newer").send(1)
    page.get_by_text("newer").wait_for()
    page.locator(f"#i{first} svg").first.wait_for()  # the fold stayed open

    page.goto(f"{watching.url}/incidents/{second}")
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_text(f"Dismissed incident {second}").wait_for()
    watching.raises(id=second, event="accepted")

    page.goto(watching.url)
    assert MARKUP in page.locator("#mutes").inner_text() and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    mute = page.locator("#mutes .card", has_text=second)
    mute.get_by_role("button", name="Undo").click()
    mute.wait_for(state="detached")
    assert page.locator("#mutes .card", has_text=first).count() == 1
    assert complaints == []
    watching.stop()
    page.get_by_text("does not answer").wait_for()


def test_an_open_tab_keeps_its_charts_through_a_restart(browser, watch, broker, start):
    watching = watch()
    id, url = fault(watching, Pump(broker)), watching.url
    watching.has_judged(WARM_ROWS + 20)
    page = browser.new_page()
    page.goto(url)
    line = page.locator(f"#i{id} path.series").first
    drawn = line.get_attribute("d")
    watching.stop()
    page.locator("#stale").wait_for()
    start(*watching.process.args[3:-1], url.rpartition(":")[2]).says("Watching")
    page.locator("#stale").wait_for(state="hidden")
    assert line.get_attribute("d") == drawn


def test_another_site_cannot_press_a_button(browser, watch, broker, receiver):
    watching = watch()
    id = fault(watching, Pump(broker))
    button = f"{watching.url}/incidents/{id}/accept"
    site = f'<form method="post" action="{button}"></form><iframe src="{watching.url}"></iframe>'
    receiver.reply = lambda _: (200, site.encode())
    page = browser.new_page()
    page.goto(receiver.url)
    assert not page.frames[1].locator("button").count()
    for options in ({"mode": "no-cors"}, {"headers": {"X-River-Sonar": "button"}}):
        options = json.dumps({"method": "POST"} | options)
        page.evaluate(f"fetch('{button}', {options}).then(() => 0, () => 0)")
    page.evaluate("document.forms[0].submit()")
    page.get_by_text("Only the page's own buttons").wait_for()

    assert status_of(button) == 405
    assert status_of(button, "POST", X_River_Sonar="1", Host="other.test") == 403
    assert status_of(watching.url, Host="other.test") == 403
    assert not watching.events(id=id, event="accepted")
    assert status_of(button, "POST", X_River_Sonar="1") == 200
    assert status_of(button, "POST", X_River_Sonar="1") == 409


def test_a_token_guards_everything(browser, watch, broker):
    watching = watch(RIVER_SONAR_TOKEN="hush=a,b==")
    id = fault(watching, Pump(broker))
    for path in ("/", "/metrics", "/healthz", f"/incidents/{id}"):
        assert status_of(watching.url + path) == 401
        assert status_of(watching.url + path, Authorization="Bearer hus") == 401
        assert status_of(watching.url + path, Authorization="Bearer hush=a,b==") == 200
    assert status_of(f"{watching.url}/incidents/{id}/accept", "POST", X_River_Sonar="1") == 401

    page = browser.new_page(http_credentials={"username": "anyone", "password": "hush=a,b=="})
    page.goto(f"{watching.url}/incidents/{id}")
    page.get_by_role("button", name="Accept").click()
    until(lambda: page.content() and watching.events(id=id, event="accepted"))
    assert "hush" not in page.content() + watching.err

"""The report and the review, driven in one headless browser."""

import json
import shutil
import tracemalloc

import pytest
from deliver.surveys import SCRIPT, defect, ground, pipe_run, radar_line, standings, void, write

import overbore
from overbore.report import views
from overbore.report.page import write_report
from overbore.results import journal
from overbore.results.decisions import assess
from overbore.results.evidence import PipeRun, RadarLine, Source

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# The colour on a lane of the open sheet, at a distance and a share of the lane's height.
COLOUR = """([title, along, down]) => {
  const canvas = [...document.querySelectorAll(".lane")].find((lane) => lane.textContent.startsWith(title)).lastChild;
  const [x, y] = [across(canvas.clientWidth)(along), PAD + down * (canvas.clientHeight - 2 * PAD)];
  const [red, green] = canvas.getContext("2d").getImageData(x, y, 1, 1).data;
  return red > green + 100 ? "red" : red > 135 ? "light" : "dark";
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def page(browser):
    """A tab that must meet no error, run nobody's text and ask for nothing from outside."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    errors, page.requested = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    assert page.evaluate("window.hacked") is None
    page.close()
    assert errors == []
    assert all(url.startswith(("file:", "data:", "http://127.0.0.1:")) for url in page.requested)


def shows(page, selector, words):
    page.locator(selector).filter(has_text=words).first.wait_for()


def column(page, section, number):
    return page.locator(f"{section} tbody td:nth-child({number})").all_inner_texts()


def test_the_report_opens_on_what_needs_action_and_then_what_was_not_seen(page, day):
    page.goto(day.report.as_uri())
    assert page.locator("h2").all_inner_texts()[:2] == ["Needs action, worst first", "What could not be seen"]
    assert column(page, "#action", 2) == [
        "Void",
        "Void",
        "Displaced joint",
        "Deformation",
        "Wall thinning",
        "Crack",
        "Obstacle",
    ]
    assert set(column(page, "#action", 9)) == {"Unreviewed"}
    unseen = page.inner_text("#unseen")
    for words in ("cut.bag", "empty.dt1", "12.00 to 22.00 m", "under water", "1.2%", "not used", "IMU", SCRIPT):
        assert words in unseen

    page.click("#action >> text=Deformation")
    shows(page, "aside", "Cross-section")
    assert "Seen from 3 places" in page.inner_text("aside") and "BAA A, 8%" in page.inner_text("aside")
    assert page.evaluate("state.view") == pytest.approx([23, 29])
    page.wait_for_function("() => document.querySelector('aside img').naturalWidth === 240")
    page.keyboard.press("k")
    shows(page, "aside h2", "Wall thinning")
    page.go_back()
    shows(page, "h1", "Survey summary")
    page.click("#action >> text=Линия 1")
    shows(page, ".lane", "Score")
    assert page.locator(".caption b").all_inner_texts() == ["Processed radargram", "Score", "Raw radargram"]
    assert "± 0.4 m" in page.inner_text("aside") and page.locator(".plan canvas").is_visible()
    assert page.locator("aside figcaption").all_inner_texts() == ["Close up, processed", "Close up, raw"]
    lane = page.locator(".lane canvas").first
    lane.hover(position={"x": lane.evaluate("(canvas) => across(canvas.clientWidth)(12)"), "y": 6 + 260 / 2})
    along_m, depth_m, time_ns = (float(part.split()[0]) for part in page.inner_text("#readout").split(", "))
    assert (along_m, depth_m, time_ns) == pytest.approx((12, 2, 40), rel=0.02)


def test_the_corridor_leads_to_each_findings_evidence(page, day):
    ends = [list(map(float, ground(east_m, 0)[::-1])) for east_m in (0, 30)]
    line = {"type": "LineString", "coordinates": ends}
    route = day.path.parent / "route.geojson"
    route.write_text(json.dumps({"type": "Feature", "properties": {"pipe_id": "P-17"}, "geometry": line}))
    overbore.corridor(day.path, route, day.path.parent / "map")
    page.goto((day.path.parent / "map" / "corridor.html").as_uri())
    page.click("tr.collapse:has-text('Displaced joint'):not(:has-text('Линия')) a")
    shows(page, "aside h2", "Displaced joint")
    assert page.evaluate("state.view") == pytest.approx([7, 13])


def test_a_click_on_the_wall_chooses_the_finding_there(page, day):
    page.goto(f"{day.report.as_uri()}#1")
    shows(page, ".lane", "Ovality")
    wall = page.locator(".lane", has_text="Unrolled wall").locator("canvas")
    page.evaluate("new Promise(requestAnimationFrame)")
    wall.click(position={"x": wall.evaluate("(canvas) => across(canvas.clientWidth)(3)"), "y": 6 + 168 / 4})
    shows(page, "aside h2", "Crack")
    assert SCRIPT in page.inner_text("aside") and "Crack" in page.inner_text("tr.here")
    page.keyboard.press("0")
    page.click("tr.here")  # the finding that is open already
    assert page.evaluate("state.view") == pytest.approx([0, 6])


def test_the_far_run_is_drawn_mirrored_and_the_gap_dark(page, day):
    served = overbore.review(day.path)  # a page on disk may not read its own canvas
    with served:
        page.goto(f"{served.url}#1")
        places = {(1, 0.1): "red", (1, 0.9): "light", (29, 0.9): "red", (29, 0.1): "light", (17, 0.5): "dark"}
        for (along, down), colour in places.items():
            page.wait_for_function(f"(place) => ({COLOUR})(place) === '{colour}'", arg=["Unrolled wall", along, down])


def test_a_full_review_from_the_keyboard(page, day):
    def press(*keys, until):
        for key in keys:
            page.keyboard.press(key) if key in ("Tab", "Enter") or len(key) == 1 else page.keyboard.type(key)
        shows(page, "#status", until)
        page.locator("dialog").wait_for(state="detached")

    with overbore.review(day.path, reviewer="Ana") as review:
        page.goto(review.url)
        press("j", "r", until="F8 rejected")
        press("a", until="F9 accepted")
        assert standings(day, "line 2") == [("void", 35, "rejected"), ("void", 15, "act")]
        press("u", until="Undone: accept F9")
        press("c", SCRIPT, "Enter", until="Comment stored")
        assert SCRIPT in page.inner_text("aside .history")
        press("e", "Pipe", "Tab", "Tab", "=1+1", "Enter", until="F9 recoded")
        press("n", "Tab", "5.5", "Tab", "6.5", "Tab", "2.0", "Enter", until="Finding added")
        shows(page, "aside", "Added by Ana")
        assert standings(day, "line 2") == [("void", 35, "rejected"), ("utility", 15, "feature"), ("void", 6, "act")]

        page.click("nav >> text=frames")
        frame = page.locator(".gallery .photo").last.bounding_box()
        page.mouse.move(frame["x"] + frame["width"] / 4, frame["y"] + frame["height"] / 4)
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"] * 0.75, frame["y"] + frame["height"] / 2)
        page.mouse.up()
        press("Enter", until="Finding added")
        page.wait_for_function("() => state.row.id.startsWith('R') && state.sheet.name === 'frames'")
        photo = assess(day)["frames"][-1].finding.photo
        assert (photo.file, photo.box) == ("photos/2.jpg", pytest.approx((0.25, 0.25, 0.75, 0.5), abs=0.02))

        page.keyboard.press("k")
        for left in range(9, 0, -1):
            shows(page, "#tools", f"{left} left to review")
            page.keyboard.press("a")
        shows(page, "#tools", "0 left to review")
    page.keyboard.press("r")
    shows(page, "#status", "Not stored")

    assert {decision.who for decision in journal.read(day.path)} == {"Ana"}
    page.goto(day.report.as_uri())
    assert "Unreviewed" not in page.inner_text("#action")
    assert "Rejected by Ana" in page.inner_text("main") and not page.locator(".actions").count()


def test_sources_with_nothing_stored_still_show(page, tmp_path):
    bare = {"radar": {"radar": RadarLine(length_m=None)}, "pipe": {"pipe": PipeRun()}, "stills": {"stills": ()}}
    found = [void(5).model_copy(update={"start_m": None, "end_m": None})]
    works = {
        name: lambda _, more=more: Source(name="", method="m", findings=found, **more) for name, more in bare.items()
    }
    result = write(tmp_path / "out", works)
    for index, name in enumerate(sorted(bare)):
        page.goto(f"{result.report.as_uri()}#{index}")
        shows(page, "h1", name)
        shows(page, "aside", "Void")
        page.evaluate("new Promise(requestAnimationFrame)")
    assert overbore.export(result.path, tmp_path / "out.pdf", format="pdf").stat().st_size > 1000


def test_a_long_pipe_loads_only_the_tiles_in_view(page, tmp_path):
    result = write(tmp_path / "out", {"long": pipe_run([defect("crack", 50, 90)], 120)})
    page.goto(f"{result.report.as_uri()}#0")
    page.wait_for_function("() => pictures.size > 0 && [...pictures.values()].every((image) => image.naturalWidth)")
    page.evaluate("lookAt(48, 52), new Promise(requestAnimationFrame)")
    assert page.evaluate("[...pictures.keys()].some((url) => url.endsWith('picture-0-25.jpg'))")
    assert page.evaluate("pictures.size") < 40  # of 180 at the finest scale


def test_drawing_a_long_wall_keeps_little_in_memory(tmp_path):
    result = write(tmp_path / "out", {"long": pipe_run([], 700)})
    shutil.rmtree(result.path / views.FOLDER)
    tracemalloc.start()
    write_report(result)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 350 * 72 * 100 * 3  # the pictures alone, if they were all held


def test_a_rerun_redraws_only_what_changed(tmp_path):
    result = write(tmp_path / "out", {"a": radar_line([]), "b": radar_line([])})
    kept, superseded = views.folder(result, "a"), views.folder(result, "b")
    stamp = (kept / views.SCRIPT).stat().st_mtime_ns
    rerun = write(tmp_path / "out", {"b": radar_line([])}, threshold=2)
    assert (kept / views.SCRIPT).stat().st_mtime_ns == stamp
    assert not superseded.exists() and (views.folder(rerun, "b") / "raw-0-0.jpg").exists()

"""`xlact report --html`: the file, and the page in headless Chromium."""

import json
import re
import shutil
import stat

import pytest
from crews import Rank, Store
from playwright.sync_api import expect, sync_playwright

import wire
from harness import TIMEOUT_S
from stories import Run
from wire import field

HOSTILE = [
    "</script><img src=x onerror=\"document.title='run'\">",
    "<!--<script>",
    "%DATA% ]]> &amp; \\u003c '\"",
    "__proto__",
]
MARGINS = (150, 16)  # of the timeline's plot, as in viewport.js


def data_of(html):
    return json.loads(re.search('type="application/json">(.*?)</script>', html)[1])


def written(daemon, *arguments):
    return daemon.xlact("report", "--html", "-", *arguments).stdout


def tell_story(daemon):
    """100 s, of which 60 go to compilations that end. Another starts at 90 s, and never does."""
    run = Run(daemon, "a").launcher()
    summary = field(1, 3) + field(2, 9) + field(3, field(1, "cluster_0") + field(2, 9))
    run.process(
        run.compiled("init", 0, 10, line=1, under="setup", hit=True),
        run.recompiled("step", 4, start=20, each=10, line=2, under="train::step 7"),
        run.remarked("GRAPH_BREAK", "step") * 2,
        run.remarked("SLOW_OPERATION", "init"),
        run.event(wire.PASS, field(1, "main") + field(3, 500), 5, "dce"),
        run.event(wire.PASS, field(1, "main") + field(3, 900), 6, "fold"),
        run.event(wire.CLUSTERING, field(3, summary), 7, ""),
    )
    detail = field(6, field(1, 4) + field(2, "value of `k` changed: 1 -> 2"))
    run.process(
        run.event(wire.COMPILATION, field(3, 20 * 10**6), 70, "sample", "gen.py:3", "eval", detail),
        run.started("huge", 90),
    )


def test_the_page_holds_the_study_that_json_gives(daemon):
    tell_story(daemon)
    study, html = json.loads(daemon.xlact("report", "-o", "json").stdout), written(daemon)
    study["functions"].sort(key=lambda function: -function["compile_time_us"])
    assert data_of(html)["study"] == study
    assert sum(data_of(html)["curve"]["covered_us"]) == study["run"]["compiling_us"] == 60e6
    assert written(daemon, "--db", daemon.db) == html
    assert data_of(written(daemon, "--name", "step"))["bars"]["name"]["values"] == ["step"]
    assert "default-src 'none'" in html and not re.search("https?:", html)


def test_the_file_is_written_whole_or_not_at_all(daemon, machine):
    tell_story(daemon)
    directory = machine.directory / "out"
    directory.mkdir()
    page, link = directory / "page.html", directory / "link.html"
    assert daemon.xlact("report", "--html", page, umask=0o027).stdout == ""
    assert (page.read_text(), stat.S_IMODE(page.stat().st_mode)) == (written(daemon), 0o640)

    page.write_text("earlier")
    link.symlink_to(page)
    limit = ("env", "--ignore-signal=XFSZ", "prlimit", "--fsize=9000")
    limited = daemon.run(*limit, "xlact", "report", "--html", page, status=1)
    assert "File too large" in limited.stderr
    daemon.xlact("report", "--html", page, "--run", "nothing", status=1)
    assert (page.read_text(), sorted(directory.iterdir())) == ("earlier", [link, page])

    daemon.xlact("report", "--html", link)
    assert link.is_symlink() and page.read_text() == written(daemon)
    assert daemon.xlact("report", "--html", "/dev/stdout").stdout == written(daemon)
    assert "No such file" in daemon.xlact("report", "--html", directory / "a/b", status=1).stderr
    assert "Is a directory" in daemon.xlact("report", "--html", directory, status=1).stderr
    daemon.xlact("report", "--html", page, "-o", "json", status=2)


def test_times_that_cannot_be_and_long_texts_are_taken_in_bounds(daemon):
    for_ever = wire.event(wire.COMPILATION, field(1, "f") + field(3, 2**63 - 1), 2**33)
    wire.record(daemon, for_ever, for_ever, wire.scope("é" * 2000), wire.compilation("g"))
    bars = data_of(written(daemon))["bars"]
    assert len(bars["length_us"]) == 3 and min(bars["length_us"]) == 1000
    assert bars["annotation"]["values"] == ["", "é" * 500 + "…"]


@pytest.fixture(scope="module")
def tab():
    """One for all tests, since a new one takes longer than most of them."""
    executable = shutil.which("chromium")
    assert executable, "install Debian's chromium"
    expect.set_options(timeout=TIMEOUT_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1200, "height": 1000})
        page.set_default_timeout(TIMEOUT_S * 1000)
        yield page


@pytest.fixture
def show(tab, daemon):
    """Opens the report. No page may complain, or ask for anything but itself."""
    path, complaints, requests = daemon.machine.directory / "report.html", [], set()
    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(str(error)),
        "request": lambda request: requests.add(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(*arguments):
        daemon.xlact("report", "--html", path, *arguments)
        tab.goto(path.as_uri())
        return tab

    show.complaints = complaints
    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert (complaints, requests) == ([], {path.as_uri()})


def point(page, fraction, lane=0):
    """On a lane of one row, so far across the plot."""
    page.locator("#lanes").evaluate("canvas => canvas.scrollIntoView({block: 'nearest'})")
    box = page.locator("#lanes").bounding_box()
    across = MARGINS[0] + fraction * (box["width"] - sum(MARGINS))
    return box["x"] + across, box["y"] + 16 + 32 * lane


def colour_at(page, fraction):
    x, _ = point(page, fraction)
    return page.locator("#lanes").evaluate(
        """(canvas, x) => {
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.round(x - canvas.getBoundingClientRect().left), -8);
            return `rgb(${copy.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;
        }""",
        x,
    )


def expect_range(page, start):
    expect(page.locator("#range")).to_have_text(re.compile(f"^{start}"))


def column(page, table, number):
    return page.locator(f"#{table} td:nth-child({number})")


@pytest.mark.unsanitized
class TestInChromium:
    def test_the_verdict_comes_first_and_then_the_findings(self, daemon, show):
        tell_story(daemon)
        page, study = show(), json.loads(daemon.xlact("report", "-o", "json").stdout)
        expect(page.locator("h1")).to_have_text(study["verdict"])
        figures = ["1 min 0 s", "6", "1 hit", "1 cluster", "None"]
        expect(page.locator("#figures .figure")).to_have_text(figures)
        page.click("#findings .more")
        expect(page.locator("#findings h3")).to_have_text([f["text"] for f in study["findings"]])
        for line in study["findings"][0]["evidence"] + study["findings"][0]["remedy"]:
            expect(page.locator("#findings li").first).to_contain_text(line.replace("`", ""))

    def test_the_timeline_zooms_and_pans_by_every_means(self, daemon, show):
        tell_story(daemon)
        page = show()
        expect_range(page, r"0 s to 1:40: compiling for 1 min 0 s \(60%\)")
        page.click("#zoom-in")
        expect_range(page, r"25.0 s to 1:15.0: compiling for 45.0 s \(90%\)")
        page.click("#later")
        expect_range(page, "37.5 s to 1:27.5")
        page.click("#zoom-all")
        page.mouse.move(*point(page, 0.2))
        page.mouse.wheel(0, -200)
        expect_range(page, r"(10.0|9.9) s to (1:00.0|59.9 s)")
        page.mouse.down()
        page.mouse.move(*point(page, 0.9))
        page.mouse.up()
        expect_range(page, "0.0 s to 50.0 s")
        expect(page.locator("#selected")).to_be_hidden()
        for key in ("+", "ArrowRight", "ArrowRight", "ArrowLeft", "ArrowRight"):
            page.keyboard.press(key)
        expect_range(page, "25.0 s to 50.0 s")
        page.keyboard.press("0")
        expect_range(page, "0 s to 1:40")

    def test_a_compilation_tells_of_itself_when_hovered_or_chosen(self, daemon, show):
        tell_story(daemon)
        page = show()
        page.mouse.move(*point(page, 0.35))
        facts = ["10.0 s", "30.000 s", "train.py:2", "train::step 7", "shape"]
        expect(page.locator("#tip dd")).to_contain_text(facts)
        page.mouse.click(*point(page, 0.6, lane=1))
        facts = ["sample", "gen.py:3", "eval", "value", "value of `k` changed: 1 -> 2"]
        expect(page.locator("#selected :is(h3, dd)")).to_contain_text(facts)
        page.keyboard.type("nnnpn")
        expect(page.locator("#selected :is(h3, dd)")).to_contain_text(["huge", "never finished"])
        page.mouse.click(*point(page, 0.15))
        expect(page.locator("#selected")).to_be_hidden()
        page.mouse.dblclick(*point(page, 0.45))
        expect_range(page, "30.0 s to 1:00.0")

    def test_overlaps_stack_and_the_last_of_many_processes_is_in_reach(self, daemon, show):
        run = Run(daemon, "a").launcher()
        run.process(run.compiled("inner", 20, 30), run.compiled("outer", 10, 40))
        for i in range(30):
            run.process(run.compiled(f"f{i}", 50 + i, 60 + i))
        page = show()
        x, y = point(page, 0.25)
        for name, down in (("outer", 0), ("inner", 22)):
            page.mouse.click(x, y + down)
            expect(page.locator("#selected h3")).to_have_text(name)
        for key in ("Escape", "p", "Escape"):
            page.keyboard.press(key)
        box = page.locator("#lanes").bounding_box()
        page.mouse.click(point(page, 0.85)[0], box["y"] + box["height"] - 16)
        expect(page.locator("#selected h3")).to_have_text("f29")

    def test_bars_have_their_causes_colour_in_either_theme_until_dimmed(self, daemon, show):
        tell_story(daemon)
        page, seen = show(), set()
        legend = ["first 2", "shape 3", "value 1", "unfinished 1"]
        expect(page.locator("#legend button")).to_have_text(legend)
        swatches = page.locator("#legend .swatch")
        for scheme, switch_to in (("dark", "Light"), ("light", "Dark")):
            page.emulate_media(color_scheme=scheme)
            expect(page.locator("#theme")).to_have_text(switch_to)
            page.evaluate("() => new Promise(requestAnimationFrame)")
            for i, fraction in enumerate((0.27, 0.37)):
                seen.add(colour_at(page, fraction))
                expect(swatches.nth(i)).to_have_css("background-color", colour_at(page, fraction))
        assert len(seen) == 4

        page.click("#functions td button:text-is('step')")
        expect(page.locator("#range")).to_contain_text("4 of 7 match")
        page.click("#legend button:has-text('shape')")
        expect(page.locator("#range")).to_contain_text("1 of 7 match")
        assert colour_at(page, 0.27) in seen and colour_at(page, 0.37) not in seen
        page.click("#theme")
        expect(page.locator("html")).to_have_css("color-scheme", "dark")

    def test_the_flame_graph_zooms_and_the_tables_sort(self, daemon, show):
        tell_story(daemon)
        page = show()
        frames = page.locator("#frames button")
        train, whole = frames.filter(has_text="train"), frames.first.bounding_box()["width"]
        assert train.bounding_box()["width"] == pytest.approx(whole * 4 / 7, abs=1)
        train.click()
        expect(frames).to_have_text(
            ["all 1 min 10 s", "train 40.0 s", "step 40.0 s", "step 40.0 s"]
        )
        assert train.bounding_box()["width"] == pytest.approx(whole, abs=1)
        frames.first.click()
        expect(frames).to_have_count(8)

        for table, number, heading, before, after in (
            ("functions", 6, "Function", "step sample init", "init sample step"),
            ("functions", 6, "Function", "init sample step", "step sample init"),
            ("remarks", 3, "Count", "step init", "init step"),
            ("passes", 6, "Pass", "fold dce", "dce fold"),
        ):
            expect(column(page, table, number)).to_have_text(before.split())
            page.click(f"#{table} th button:text-is('{heading}')")
            expect(column(page, table, number)).to_have_text(after.split())

    def test_a_users_text_stays_text_and_the_policy_refuses_the_rest(self, daemon, show):
        run = Run(daemon, HOSTILE[0], HOSTILE[1], program=HOSTILE[0], flags=HOSTILE[1]).launcher()
        frames = [
            run.compiled(text, 20 * i, 20 * i + 19 - i, under=text, error=text)
            + run.remarked("GRAPH_BREAK", text)
            for i, text in enumerate(HOSTILE)
        ]
        run.process(*frames, run.started(HOSTILE[0] + "\x1b\u202e", 90))
        page = show()
        expect(column(page, "functions", 6)).to_have_text(HOSTILE)
        expect(column(page, "remarks", 3)).to_have_text(HOSTILE)
        for i, text in enumerate([*HOSTILE, HOSTILE[0] + r"\u001b\u202e"]):
            page.mouse.click(*point(page, 0.2 * i + 0.12))
            expect(page.locator("#selected h3")).to_have_text(text)
        expect(page.locator("#frames .function")).to_contain_text(HOSTILE)
        assert page.title() == f"{HOSTILE[0]}: xlact report"
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)

        with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
            page.evaluate(
                "() => document.body.append(Object.assign(document.createElement('script'),"
                " {text: 'document.title = 1'}))"
            )
        assert page.title() != "1"
        show.complaints.pop()

    def test_a_run_with_nothing_to_draw_or_with_losses_says_so(self, daemon, show):
        page = show("--since", "-1h")
        expect(page.locator("h1")).to_contain_text("no record")
        expect(page.locator("section:visible h2")).to_have_text(["The run"])
        run = Run(daemon, "a")
        run.process(wire.chunk(6), run.started("huge", 5))
        show()
        expect(page.locator("#figures .alarming")).to_contain_text("5 dropped")
        expect(page.locator("#legend button")).to_have_text(["unfinished 1"])

    def test_past_its_limits_it_keeps_the_longest_and_says_what_is_left_out(self, daemon, show):
        run = Run(daemon, "a").launcher()
        short = wire.event(wire.COMPILATION, field(1, "short") + field(3, 10), run.start_s + 5)
        distinct = (run.compiled(f"f{i}", 10 + i / 100, 10.01 + i / 100) for i in range(2005))
        run.process(short * 410000, *distinct, run.compiled("last", 80, 90))
        page = show()
        expect(page.locator("#timeline .left-out")).to_contain_text(
            "the 200,000 longest compilations. It leaves out 212,006 of at most 10 us each"
        )
        expect(page.locator("#functions .left-out")).to_contain_text("7 more functions")
        expect(page.locator("#range")).to_contain_text(re.compile(r"compiling for 30.[01] s"))
        page.mouse.click(*point(page, 0.85))
        expect(page.locator("#selected h3")).to_have_text("last")


def test_the_page_shows_hosts_and_ranks_and_marks_the_straggler(show, daemon):
    ranks = [Rank(i, f"<b>n{i // 2}").compiled("step", 1, 10) for i in range(40)]
    ranks[5].recompiled("step", 12)
    path = Store(daemon, ranks).path
    page = show(f"--db={path}")
    expect(page.locator("#findings h3").first).to_contain_text("rank 5 on <b>n2 is a straggler")
    expect(page.locator("#spread")).to_contain_text("Every host compiled the same program")
    hosts, ranks = (page.locator(f"#{name} tbody tr").first for name in ("hosts", "ranks"))
    expect(hosts.locator("td")).to_have_text(["22.0 s", "32.0 s", "14", "12", "0", "<b>n2", "yes"])
    expect(ranks.locator("td")).to_have_text(["22.0 s", "13", "12", "0", "5", "<b>n2", "yes"])

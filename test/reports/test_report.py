"""The HTML page in a real browser, and hostile names in every form of output."""

import html
import re
import shutil

import cmarkgfm
import graphs
import native
import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.xdist_group("browser")
CALLS = {"ns::top": {"ns::inner": 10}, "ns::inner": {}, "ns::extra": {"aten::erfinv": 30}}
FILE = 'a,b: </script><img src=x onerror="window.hacked=1">|`*%0A\n::error::x ##[error]y.cpp'
FUNCTION = "operator<<(std::vector<int>&, `x`) @everyone [a](b) <!--"
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser):
    """Opens a project's report. The page may neither fail nor fetch anything."""
    page, events = browser.new_page(viewport={"width": 1400, "height": 1000}), []
    for event in ("pageerror", "console"):
        page.on(event, lambda what: events.append(str(what)))
    page.on("request", lambda r: None if r.is_navigation_request() else events.append(r.url))

    def opened(project, *arguments):
        assert project.run("report", *arguments).code == 0
        page.goto((project.root / "opdeps-out/report.html").as_uri())
        return page

    yield opened
    page.close()
    assert events == []


def changed(project, **names):
    """A baseline, and then a new call of ns::extra."""
    for calls in (CALLS, CALLS | {"ns::inner": {"ns::extra": 20}}):
        graphs.write(project.root / "opdeps-out", calls, **names)
        project.run("select", "--root", "ns::top")
        if calls is CALLS:
            project.run("check", "--update")
    return project


def test_search_click_chain_neighbours_and_diff(project, show):
    page = show(changed(project))
    page.fill("#search", "NS::")
    rows = page.locator("#operators tbody tr")
    expect(rows).to_have_text(
        [re.compile(n) for n in ("extranew dependency", "innerdep", "toproot")]
    )
    rows.first.click()
    chain, neighbours = (page.locator("#detail svg").nth(n).locator("text") for n in (0, 1))
    expect(chain).to_have_text(
        ["ns::top", "ns::inner", "src/ops.cpp:10", "ns::extra", "src/ops.cpp:20"]
    )
    expect(neighbours).to_have_text(["ns::inner", "aten::erfinv", "ns::extra"])
    neighbours.nth(1).click()
    expect(page.locator("#detail h2")).to_have_text("aten::erfinv")
    page.go_back()
    expect(page.locator("#detail h2")).to_have_text("ns::extra")
    expect(page.locator("#comparison")).to_contain_text(
        "ns::inner now calls ns::extra at src/ops.cpp:20"
    )
    page.fill("#search", "")
    page.select_option("#role", "new")
    expect(rows).to_have_text([re.compile("aten::erfinv"), re.compile("ns::extra")])


def test_all_of_pytorch_is_drawn_to_scale_and_listed_a_part_at_a_time(project, show):
    page = show(project, "--binary", native.TORCH / "lib/libtorch_cpu.so")
    shipped = int(re.sub(r"\D", "", page.inner_text("#facts").split(" bytes")[0]))
    tiles = page.eval_on_selector_all(
        "#map .tile",
        "all => all.map(t => [t.title, parseFloat(t.style.width) * parseFloat(t.style.height)])",
    )
    whole = page.evaluate("byId('map').clientWidth * byId('map').clientHeight")
    sizes = [int(re.sub(r"\D", "", title.rpartition(": ")[2])) for title, _ in tiles]
    assert len(tiles) > 20
    assert sum(sizes) == shipped
    assert [area / whole for _, area in tiles] == pytest.approx(
        [s / shipped for s in sizes], rel=0.01
    )

    rows = page.locator("#operators tbody tr")
    expect(page.locator("#shown")).to_have_text(re.compile(r"(4,\d{3}) of \1"))
    first = rows.count()
    assert first < 500
    rows.last.scroll_into_view_if_needed()
    expect(rows).to_have_count(2 * first)
    largest = rows.first.locator("a").inner_text()
    page.locator("#map a").first.click()
    expect(page.locator("#detail h2")).to_have_text(largest)
    page.get_by_role("button", name="Operator").click()
    assert rows.first.locator("a").inner_text() < rows.nth(1).locator("a").inner_text()
    page.select_option("#view", "sections")
    expect(page.locator("#map .tile").first).to_contain_text(".text")


def test_hostile_names_stay_text_in_the_page(project, show):
    library = native.filler(project.root / "<b>$data.so", 10)
    page = show(changed(project, file=FILE, function=FUNCTION), "--binary", library)
    page.locator("#comparison a", has_text="ns::extra").first.click()
    page.locator("#detail summary").first.click(position={"x": 3, "y": 8})
    expect(page.locator("#detail ol code")).to_have_text([FUNCTION, f"{FILE}:10"])
    expect(page.locator("#comparison")).to_contain_text('</script><img src=x onerror="window')
    expect(page.locator("h1")).to_have_text("opdeps: <b>$data.so")
    assert page.locator("img, b").count() == 0


def test_hostile_names_stay_text_in_markdown_annotations_and_dot(project):
    changed(project, file=FILE, function=FUNCTION)
    library = native.filler(project.root / "a|b\\|`c`<i>.so", 10)
    arguments = ("check", "--binary", library.name, "--output-format")
    unsafe = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    markdown = project.run(*arguments, "markdown").stdout
    page = cmarkgfm.markdown_to_html_with_extensions(markdown, unsafe, ["table", "autolink"])
    spans = set(map(html.unescape, re.findall("<code>(.*?)</code>", page)))
    assert FILE.replace("\n", "\\n") + ":20" in spans
    assert any(span.startswith(f"{library.name} (") for span in spans)
    assert not re.search(r"<(img|script|i|a|em)\b", page)

    lines = project.run(*arguments, "github").stdout.splitlines()
    stop = next(n for n, line in enumerate(lines) if line.startswith("::stop-commands::"))
    assert lines[-1] == f"::{lines[stop].rpartition('::')[2]}::"
    (placed,) = (line for line in lines[:stop] if "file=" in line)
    fields = dict(field.split("=", 1) for field in placed.split("::")[1][6:].split(","))
    assert fields.keys() == {"file", "line", "title"}
    assert fields["file"].startswith("a%2Cb%3A </script>")
    assert all(
        re.match(r"::(error|warning) ", line) and "%0A\n" not in line for line in lines[:stop]
    )
    assert FILE not in project.run("export", "--format", "dot").stdout


def test_markdown_is_cut_to_fit_in_a_comment(project):
    project.write("none.yaml", "[]")
    project.write("all.yaml", "include_all_operators: true")
    text = project.run("diff", "none.yaml", "all.yaml", "--output-format", "markdown").stdout
    assert 30_000 < len(text) < 65_536
    assert text.endswith("The text form has all of it.\n")

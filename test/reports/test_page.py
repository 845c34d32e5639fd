"""The HTML page, opened from file:// in real browsers."""

import contextlib
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
from urllib.parse import quote

import component_library
import graphs
import native
import pytest
from harness import Project
from playwright.sync_api import expect, sync_playwright
from report_projects import CALLS, FILE, FUNCTION, changed

from opdeps.core.opname import respelt

pytestmark = pytest.mark.xdist_group("browser")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
WIDE, NARROW = {"width": 1400, "height": 1000}, {"width": 390, "height": 800}
SMALLEST = {"width": 320, "height": 568}
ROWS, NAMES, PANEL = "#operators tbody tr", "#operators tbody a", "#detail h2"
OUTER_TILES = "#map .tile[data-depth='0']"
ALWAYS, REST = "[kept whatever the operators]", "[unattributed]"


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page()


@pytest.fixture
def show(tab):
    """Goes to an address in the shared tab. The page may neither fail nor fetch anything."""
    events = []
    listeners = {
        "pageerror": lambda error: events.append(str(error)),
        "console": lambda message: events.append(str(message)),
        "request": lambda r: None if r.is_navigation_request() else events.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def opened(report, fragment="", viewport=WIDE):
        """A report that is open already is not loaded again."""
        tab.set_viewport_size(viewport)
        tab.goto(f"{report.as_uri()}#{fragment}")
        tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return tab

    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert events == []


def written(project, *arguments):
    assert project.run("report", *arguments).code == 0
    return project.root / "opdeps-out/report.html"


@pytest.fixture(scope="module")
def small(tmp_path_factory, cache_dir):
    """A few operators, a baseline, and no binary."""
    return written(changed(Project(tmp_path_factory.mktemp("small"), cache_dir)))


@pytest.fixture(scope="module")
def large(tab, tmp_path_factory, cache_dir):
    """All of PyTorch and a library without operators, against a selection of a few dozen."""
    project = Project(tmp_path_factory.mktemp("large"), cache_dir)
    graphs.write(project.root / "opdeps-out", CALLS)
    project.run("select", "--root", "ns::top", "--root", "aten::conv2d", "--root", "aten::linear")
    other = native.filler(project.root / "libother.so", 10)
    return written(project, "--binary", native.TORCH / "lib/libtorch_cpu.so", "--binary", other)


def numbers(text):
    return [int(digits.replace(",", "")) for digits in re.findall(r"\b\d[\d,]*\b", text)]


def tiles(page, selector=OUTER_TILES):
    """The size of each tile, by name."""
    titles = page.eval_on_selector_all(selector, "all => all.map(tile => tile.title)")
    return [(name, numbers(size)[0]) for name, _, size in (t.rpartition(": ") for t in titles)]


def zoom_into(page, name):
    tile = page.locator(f"#map-section a[title^='{name}']").first
    tile.click(position={"x": 2, "y": 2})


def assert_map_is_to_scale_and_readable(page):
    """Its tiles add up, and each has its name and its whole figure, in it or below the map."""
    sizes = [size for _, size in tiles(page)]
    assert sum(sizes) == numbers(page.inner_text("#trail .quiet"))[0]
    areas = page.eval_on_selector_all(
        OUTER_TILES, "all => all.map(t => parseFloat(t.style.width) * parseFloat(t.style.height))"
    )
    whole = page.eval_on_selector("#map", "map => map.clientWidth * map.clientHeight")
    assert [a / whole for a in areas] == pytest.approx([s / sum(sizes) for s in sizes], rel=0.01)
    assert tiles(page, "#map .tile:empty") == tiles(page, "#slivers a")
    cut = page.eval_on_selector_all(
        "#map .figure",
        """all => all.filter(figure => {
          const range = new Range();
          range.selectNodeContents(figure);
          const [text, tile] = [range, figure.parentNode].map(each => each.getBoundingClientRect());
          return text.right > tile.right || text.bottom > tile.bottom;
        }).map(figure => figure.parentNode.title)""",
    )
    assert cut == []


def test_map_and_table_share_one_named_measure_in_bytes(large, show):
    page = show(large, f"?filter=selected&zoom={quote('[selected operators]')}")
    firsts = []
    for column, label, title in ((2, "With its needs", "its needs"), (3, "Own bytes", "Own bytes")):
        if firsts:
            page.get_by_role("button", name=label).click()
            zoom_into(page, "[selected operators]")
        expect(page.locator("#measure :checked")).to_have_text(label)
        expect(page.locator("#map-title")).to_contain_text(title)
        expect(page.locator("th[aria-sort=descending]")).to_have_text(label)
        cells = page.locator(ROWS).first.locator("td").all_inner_texts()
        assert tiles(page)[0] == (cells[0], numbers(cells[column])[0])
        assert page.locator("#map .figure").first.inner_text() == f"{cells[column]} B"
        firsts.append(cells[0])
    assert firsts[0] != firsts[1]
    page.select_option("#measure", "needs")
    expect(page.locator(NAMES).first).to_have_text(firsts[0])


def test_operators_outside_the_selection_have_their_own_colour_and_reason(large, show):
    page = show(large, "aten::erfinv")
    expect(page.locator("#reason")).to_contain_text("in the binary but not selected")
    expect(page.locator("#reason")).to_contain_text("A build from this selection would drop it")
    page.get_by_role("link", name="Show on the map").click()
    assert [name for name, _ in tiles(page, "#map .chosen")] == ["aten::erfinv"]
    expect(page.locator("#legend")).to_have_text("in the binary but not selected")

    def colour(selector):
        return page.eval_on_selector(selector, "each => getComputedStyle(each).backgroundColor")

    unselected = colour("#map .chosen")
    assert colour("#legend i") == colour("#reason .badge") == unselected
    page.select_option("#filter", "selected")
    assert unselected not in (colour("td .root"), colour("td .dependency"))


def test_each_count_says_what_it_counts_and_they_add_up(large, show):
    page = show(large)
    selected, roots, dependencies, *_ = numbers(page.inner_text("#selection-facts"))
    facts = page.inner_text("#binary-facts")
    assert re.fullmatch(
        r"N operators in this binary: N selected and N not selected \(N which a selective build "
        r"would drop, N which no selection is known to drop\) · N of the selection not in it",
        re.sub(r"\d[\d,]*\d|\d", "N", facts),
    )
    present, both, unselected, prunable, fixed, absent = numbers(facts)
    assert selected == roots + dependencies == both + absent
    assert present == both + unselected == both + prunable + fixed
    expect(page.locator("header")).to_contain_text(f"has {prunable:,} operators outside")
    expect(page.locator("#shown")).to_contain_text(
        f"{selected + unselected:,} operators selected or in this binary"
    )
    page.get_by_role("link", name="would drop").click()
    expect(page.locator("#filter :checked")).to_have_text(
        f"Not selected, and prunable ({prunable:,})"
    )
    page.fill("#search", "erfinv")
    expect(page.locator("#shown")).to_contain_text(
        f"{page.locator(ROWS).count()} matches among {prunable:,} operators"
    )


def test_zero_bytes_differ_from_not_being_in_the_binary(large, show):
    page = show(large, "ns::top?filter=absent")
    expect(page.locator(f"{ROWS}.chosen td").last).to_have_text("not in this binary")
    expect(page.locator("#detail")).to_contain_text("It is not in this binary.")
    page = show(large, "?sort=shared&order=ascending")
    expect(page.locator(ROWS).first.locator("td").last).to_have_text("0")
    assert page.locator("#operators td:empty").count() == 0


@pytest.mark.parametrize("viewport", [WIDE, NARROW], ids=["wide", "narrow"])
def test_zooming_reaches_the_smallest_of_thousands_of_operators(large, show, viewport):
    page = show(large, viewport=viewport)
    assert sum(size for _, size in tiles(page)) == numbers(page.inner_text("#size-facts"))[0]
    assert_map_is_to_scale_and_readable(page)
    zoom_into(page, "[not selected]")
    clicks = 0
    while (last := tiles(page)[-1])[0].startswith("["):
        assert_map_is_to_scale_and_readable(page)
        page.locator(OUTER_TILES).last.press("Enter")
        assert numbers(page.inner_text("#trail .quiet"))[0] == last[1]
        clicks += 1
        assert clicks < 10
    assert clicks > 1
    page.locator(OUTER_TILES).last.press("Enter")
    expect(page.locator(PANEL)).to_have_text(last[0])
    page.get_by_role("link", name="Whole binary").click()
    assert ALWAYS in dict(tiles(page))


@pytest.mark.parametrize(("row", "part"), [(ALWAYS, "initialiser "), (REST, "only exported: ")])
def test_the_bytes_of_no_operator_open_to_their_parts(large, show, row, part):
    page = show(large)
    size = dict(tiles(page))[row]
    zoom_into(page, row)
    assert sum(each for _, each in tiles(page)) == size
    assert_map_is_to_scale_and_readable(page)
    assert any(name.startswith(part) for name, _ in tiles(page, "#map .tile"))
    name, size = tiles(page)[0]
    page.locator(OUTER_TILES).first.press("Enter")
    expect(page.locator("#trail")).to_contain_text(f"{row} \u203a {name} {size:,} B")
    assert_map_is_to_scale_and_readable(page)


def test_the_keyboard_reaches_the_panel_and_keeps_its_place(large, show):
    page = show(large)
    focused, press = page.locator(":focus"), page.keyboard.press
    page.locator("#measure").focus()
    stops = "#map a, #operators a"
    assert page.eval_on_selector_all(stops, "all => all.filter(a => !a.tabIndex).length") == 2
    press("Tab")
    press("ArrowRight")
    press("Home")
    press("Enter")
    expect(page.locator("#trail strong")).to_have_text(ALWAYS)
    expect(page.locator("#map :focus")).to_have_count(1)
    press("Escape")
    expect(page.locator("#trail strong")).to_have_text("Whole binary")

    page.get_by_role("button", name="Operator", exact=True).press("Enter")
    expect(focused).to_have_text("Operator")
    names = page.locator(NAMES).all_inner_texts()
    assert names == sorted(names)
    press("/")
    page.keyboard.type("aten::conv2d")
    press("ArrowDown")
    press("ArrowDown")
    second = page.locator(NAMES).nth(1).inner_text()
    press("Enter")
    expect(page.locator(f"{PANEL}:focus")).to_have_text(second)
    page.locator("#detail .callees a").first.press("Enter")
    expect(page.locator(f"{PANEL}:focus")).not_to_have_text(second)
    page.go_back()
    expect(page.locator(f"{PANEL}:focus")).to_have_text(second)
    press("Escape")
    expect(page.locator(f"{NAMES}:focus")).to_have_text(second)
    press("Tab")
    expect(page.locator("#detail :focus")).to_have_count(1)


def test_rows_are_drawn_as_the_table_is_scrolled(large, show):
    page = show(large, "?sort=name")
    names = page.locator(NAMES)
    first = names.count()
    assert first < 500
    names.last.scroll_into_view_if_needed()
    expect(names).to_have_count(2 * first)
    names.first.press("End")
    expect(page.locator(":focus")).to_be_in_viewport()
    last = names.count()
    assert last < 500
    names.first.scroll_into_view_if_needed()
    expect(names).not_to_have_count(last)
    drawn = names.all_inner_texts()
    assert drawn == sorted(set(drawn))
    assert drawn[-1] == page.inner_text(":focus") > "quantized::"


def test_an_exact_match_comes_first_and_then_its_overloads(large, show):
    page = show(large)
    for search in ("aten::erf", "ERF"):
        page.fill("#search", search)
        assert page.locator(NAMES).all_inner_texts()[0] == "aten::erf"
        expect(page.locator(NAMES).nth(1)).to_contain_text("aten::erf.")
    expect(page.locator("#shown")).to_contain_text("The best matches come first")
    assert page.locator("#operators th:not([aria-sort=none])").count() == 0
    page.press("#search", "Enter")
    expect(page.locator(PANEL)).to_have_text("aten::erf")
    page.fill("#search", "no such thing")
    expect(page.locator("#scroller")).to_contain_text("No operator was found", use_inner_text=True)


def test_a_search_keeps_a_chosen_order_and_enter_still_opens_the_best_match(large, show):
    page = show(large, "?sort=name&order=descending")
    page.fill("#search", "erf")
    names = page.locator(NAMES).all_inner_texts()
    assert names == sorted(names, reverse=True)
    assert "best" not in page.inner_text("#shown")
    page.press("#search", "Enter")
    expect(page.locator(PANEL)).to_have_text("aten::erf")
    show(large, "?search=erf").get_by_role("button", name="With its needs").click()
    expect(page.locator("th[aria-sort=descending]")).to_have_text("With its needs")
    sizes = numbers(" ".join(page.locator(f"{ROWS} td:nth-child(3)").all_inner_texts()))
    assert sizes == sorted(sizes, reverse=True)


def test_names_may_be_spelt_as_on_the_command_line_in_python_or_in_cpp(large, show):
    dotted = ["aten.add.out", "aten::relu.default", "torch.ops.aten.relu.default"]
    dotted += ["torch._ops.aten.add.out", "exir_ops.edge.aten.add.out"]
    dotted += ["executorch.exir.dialects.edge._ops.aten.add.out"]
    spellings = {name: respelt(name) for name in dotted} | {
        "add.out": "aten::add.out",
        "at::hann_window": "aten::hann_window",
        "at::native::add_out": "aten::add.out",
        "torch.relu": "aten::relu",
    }
    page = show(large)
    for search, name in spellings.items():
        page.fill("#search", search)
        assert page.locator(NAMES).first.inner_text() == name, search
    page.fill("#search", "quantized.hann_window")
    assert page.locator(NAMES).count() == 0
    expect(show(large, "aten.add.out").locator(PANEL)).to_have_text("aten::add.out")


def test_only_operators_are_suggested(small, show):
    page = show(small, "ROOT")
    expect(page.locator("#panel")).to_contain_text("not found")
    assert "__ROOT__" not in page.inner_text("#panel")
    expect(show(small, "ns.innr").locator("#panel a")).to_have_text(["ns::inner"])


def test_a_double_click_opens_one_operator_and_zooms_one_level(large, show):
    page = show(large, viewport=NARROW)  # Here the first click scrolls to the panel.
    row = page.locator(NAMES).nth(2)
    name, entries = row.inner_text(), page.evaluate("history.length")
    row.dblclick()
    expect(page.locator(f"{PANEL}:focus")).to_have_text(name)
    assert page.evaluate("history.length") <= entries + 1
    assert page.evaluate("String(getSelection())") == ""
    page.locator("#leave-panel").dblclick()
    expect(page.locator(f"{NAMES}:focus")).to_have_text(name)
    page = show(large)
    page.locator(OUTER_TILES).first.dblclick(position={"x": 20, "y": 8})
    expect(page.locator("#trail strong")).to_have_text(ALWAYS)


# How many pixels of the focused row are hidden.
UNDER_THE_HEADINGS = """document.querySelector("#operators thead").getBoundingClientRect().bottom
  - document.activeElement.closest("tr").getBoundingClientRect().top"""


def test_the_headings_never_hide_the_focused_row(large, show):
    page = show(large, viewport=SMALLEST)
    page.locator(NAMES).nth(30).focus()
    for key in (*["ArrowUp"] * 10, "PageUp", "Home"):
        page.keyboard.press(key)
        assert page.evaluate(UNDER_THE_HEADINGS) < 1, key


def test_the_first_map_names_operators_on_a_phone_too(large, show):
    page = show(large, viewport=SMALLEST)
    assert page.locator("#map .listed").count() > 0
    largest = page.locator("#largest a").first
    name, size = largest.inner_text().split()[:2]
    assert page.locator(ROWS).first.locator("td").all_inner_texts()[:3:2] == [name, size]
    largest.click()
    expect(page.locator(PANEL)).to_have_text(name)


def test_the_tile_for_an_operator_itself_is_explained(small, show):
    page = show(small, "?zoom=ns::top")
    assert "[itself]" in dict(tiles(page))
    expect(page.locator("#meanings")).to_contain_text("[itself] The operator of the tile around it")


def test_what_an_address_names_and_the_report_lacks_is_not_found(large, show):
    page = show(large, "aten::conv2dd?binary=gone.so&view=x&sort=x&filter=x&zoom=9-1")
    expect(page.locator("#detail")).to_contain_text("not found")
    expect(page.locator("#missing-binary")).to_contain_text("gone.so was not found")
    expect(page.locator("#trail strong")).to_have_text("Whole binary")
    page.locator("#detail a").first.click()
    expect(page.locator(PANEL)).to_have_text("aten::conv2d")
    expect(show(large, "%zz").locator("#detail")).to_contain_text("not found")


def test_the_address_holds_every_choice_through_back_and_other_pages(large, small, show):
    def everything():
        controls = page.eval_on_selector_all("input, select", "all => all.map(c => c.value)")
        return controls, page.inner_text("#facts"), page.inner_text("main")

    page = show(large)
    page.select_option("#measure", "own")
    page.select_option("#view", "operators")
    zoom_into(page, "[selected operators]")
    page.select_option("#filter", "dependency")
    page.locator("#search").press_sequentially("conv")
    page.get_by_role("button", name="Shared").click()
    page.locator(ROWS).first.click()
    chosen = everything()
    assert "binary=libtorch_cpu.so" in page.url

    page.select_option("#binary", index=1)
    assert "binary=libother.so" in page.url
    expect(page.locator("#map-title")).to_have_text("Bytes by section")
    expect(page.locator("#detail")).to_contain_text("not in this binary. It is in libtorch_cpu.so")
    other = everything()
    show(small).go_back()
    assert everything() == other
    page.go_back()
    expect(page.locator("#view")).to_have_value("operators")
    assert everything() == chosen
    for _ in ("operator", "order", "search"):
        page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect(page.locator("#filter")).to_have_value("dependency")


def test_a_shared_address_is_in_view_and_readable_on_a_phone(large, small, show):
    show(small)  # So that the next page is loaded anew.
    page = show(large, "aten%3A%3Aempty.memory_format", NARROW)
    expect(page.locator(PANEL)).to_have_text("aten::empty.memory_format")
    expect(page.locator(PANEL)).to_be_in_viewport(ratio=1)
    expect(page.locator(".chain .box").last).to_be_in_viewport(ratio=1)
    overflowing = page.eval_on_selector_all(
        "html, #scroller, #detail", "all => all.filter(e => e.scrollWidth > e.clientWidth).length"
    )
    assert overflowing == 0
    sizes = page.eval_on_selector_all(
        "#detail *, #map *", "all => all.map(e => parseFloat(getComputedStyle(e).fontSize))"
    )
    assert min(sizes) >= 12
    wrapped = page.eval_on_selector_all(
        NAMES, "all => all.filter(a => a.offsetHeight > 20).map(a => a.textContent.length)"
    )
    assert all(length > 40 for length in wrapped)
    page.get_by_role("button", name="Back").click()
    expect(page.locator(f"{ROWS}.chosen")).to_be_in_viewport()


def test_search_click_chain_neighbours_and_diff(small, show):
    page = show(small)
    page.fill("#search", "NS::")
    rows = page.locator(ROWS)
    expect(rows).to_have_text(
        [re.compile(n) for n in ("toproot", "innerdep", "extranew dependency")]
    )
    rows.last.click()
    expect(page.locator(".chain :is(.box, summary)")).to_have_text(
        ["ns::top", "src/ops.cpp:10", "ns::inner", "src/ops.cpp:20", "ns::extra"]
    )
    neighbours = page.locator(".neighbours .box")
    expect(neighbours).to_have_text(["ns::inner", "ns::extra", "aten::erfinv"])
    page.get_by_text("Where it calls").click()
    expect(page.locator(".calls")).to_have_text("aten::erfinvsrc/ops.cpp:30")
    neighbours.last.click()
    expect(page.locator(PANEL)).to_have_text("aten::erfinv")
    page.go_back()
    expect(page.locator(PANEL)).to_have_text("ns::extra")
    expect(page.locator("#comparison")).to_contain_text(
        "ns::inner now calls ns::extra at src/ops.cpp:20"
    )
    page.fill("#search", "")
    page.select_option("#filter", "new")
    expect(page.locator(NAMES)).to_have_text(["ns::extra", "aten::erfinv"])


def test_a_whole_graph_has_a_map_without_a_binary_and_names_its_runtime(project, show):
    page = show(written(project, "--runtime", "executorch"), viewport=NARROW)
    assert "PyTorch" not in page.inner_text("header")
    expect(page.locator("#selection-facts")).to_contain_text("operators in ExecuTorch's graph")
    expect(page.locator("#shown")).to_contain_text("operators in the graph")
    assert len(tiles(page, "#map .tile")) > 4
    assert_map_is_to_scale_and_readable(page)
    page.fill("#search", "relu.out")
    page.locator(NAMES).first.click()
    expect(page.locator("#reason")).to_contain_text("registered The report has no selection")
    assert not re.search(r"\broots?\b|in the sources", page.inner_text("body"), re.IGNORECASE)
    page.get_by_role("link", name="Show on the map").click()
    assert tiles(page, "#map .chosen") == [("aten::relu.out", 1)]


def test_hostile_names_stay_text(project, show):
    library = native.filler(project.root / "<b>$data.so", 10)
    report = written(changed(project, file=FILE, function=FUNCTION), "--binary", library)
    page = show(report, quote("<img src=x>") + "?binary=<b>")
    expect(page.locator(PANEL)).to_have_text("<img src=x>")
    assert page.locator("img, b").count() == 0
    page.locator("#comparison a", has_text="ns::extra").first.click()
    page.locator("#detail summary").first.click()
    expect(page.locator(".frames code")).to_have_text([FUNCTION, f"{FILE}:10"])
    page.keyboard.press("Escape")
    expect(page.locator("#comparison :focus")).to_have_text("ns::extra")
    expect(page.locator("#comparison")).to_contain_text('</script><img src=x onerror="window')
    expect(page.locator("h1")).to_have_text("opdeps: <b>$data.so")
    assert page.locator("img, b").count() == 0


@pytest.fixture(scope="module")
def by_component(tab, tmp_path_factory, cache_dir):
    """A stripped library of ExecuTorch, and no selection."""
    project = Project(tmp_path_factory.mktemp("by_component"), cache_dir)
    component_library.link(project, "libapp.so", "-s")
    return written(project, "--binary", "libapp.so", "--runtime", "executorch-1.4.1")


def test_the_map_and_a_table_show_each_component_and_how_to_remove_it(show, by_component):
    page = show(by_component)
    expect(page.locator(OUTER_TILES).first).to_contain_text("Portable kernels")
    expect(page.locator("#components tbody tr").first).to_contain_text("opdeps select")
    expect(page.locator("#saving")).to_contain_text("No programs are known")
    page.locator(OUTER_TILES, has_text="Vulkan backend").click(position={"x": 8, "y": 8})
    expect(page.locator(PANEL)).to_have_text("Vulkan backend")
    expect(page.locator("#panel")).to_contain_text("-DEXECUTORCH_BUILD_VULKAN=OFF")
    expect(page.locator("#panel table")).to_contain_text("SPIR-V shaders (3)")


def test_a_search_finds_a_component_by_what_is_in_it(show, by_component):
    page = show(by_component, "?search=re2")
    expect(page.locator("#found-components a")).to_have_text(["Tokenizers"])
    page.press("#search", "Enter")
    expect(page.locator("#panel")).to_contain_text("--assume no-llm")


def test_a_component_leads_to_its_operators_and_those_to_their_own_map(show, by_component):
    page = show(by_component, quote("Portable kernels"), NARROW)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator("#panel a", has_text="aten::topk.values").click()
    page.get_by_text("Show on the map").click()
    expect(page.locator("#view")).to_have_value("all")
    expect(page.locator("#map .chosen")).to_contain_text("topk")


def test_an_operator_inside_a_component_opens_its_own_panel(show, by_component):
    page = show(by_component)
    page.locator("#map a[title^='aten::topk.values']").click()
    expect(page.locator(PANEL)).to_have_text("aten::topk.values")
    expect(page.locator("#map .chosen")).to_contain_text("topk")


@pytest.fixture(scope="module")
def two_libraries(by_component, cache_dir):
    """That library and one without operators, against a selection of one operator."""
    project = Project(by_component.parents[1] / "selected", cache_dir)
    native.filler(project.root / "libother.so", 10)
    shutil.copy(by_component.parents[1] / "libapp.so", project.root)
    runtime = ("--runtime", "executorch-1.4.1")
    assert project.run("select", "--root", "aten::relu.out", *runtime).code == 0
    return written(project, "--binary", "libapp.so", "--binary", "libother.so", *runtime)


def test_a_selection_is_laid_on_each_of_several_binaries(show, two_libraries):
    page = show(two_libraries, "aten::topk.values")
    expect(page.locator("#binary-facts")).to_contain_text("1 selected and 2 not selected")
    expect(page.locator("#reason")).to_contain_text("in the binary but not selected")
    expect(page.locator("#components tr", has_text="Portable kernels")).to_contain_text("partly")
    expect(page.locator("#map .unneeded", has_text="Quantized kernels")).to_have_count(1)
    page.select_option("#binary", index=1)
    expect(page.locator("#binary-facts")).to_contain_text("No operator was found")
    assert "Portable kernels" not in page.inner_text("main")
    expect(page.locator(NAMES)).to_have_text(["aten::relu.out"])
    page.locator("#panel a", has_text="libapp.so").click()
    expect(page.locator("#map-title")).to_have_text("Bytes by component")


# Text whose contrast is under WCAG's 4.5:1, against any colour of the nearest background.
FAINT_TEXT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (back, colour = back, opacity = 1) => {
    for (const [fillStyle, globalAlpha] of [[back, 1], [colour, opacity]]) {
      Object.assign(pen, { fillStyle, globalAlpha }).fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const backgrounds = (element) => {
    const { backgroundImage, backgroundColor } = getComputedStyle(element);
    const isClear = backgroundColor === "rgba(0, 0, 0, 0)";
    return backgroundImage.match(/rgb\\(.*?\\)/g)
      ?? (isClear ? backgrounds(element.parentElement) : [backgroundColor]);
  };
  const isFaint = (element, pseudo) => backgrounds(element).some((back) => {
    const { color, opacity } = getComputedStyle(element, pseudo);
    const ratio = luminance(back, color, opacity) / luminance(back);
    return Math.max(ratio, 1 / ratio) < 4.5;
  });
  const hasText = (element) => [...element.childNodes].some((child) => child.data?.trim());
  return [...document.querySelectorAll("header *, main *")]
    .filter((e) => (e.placeholder && isFaint(e, "::placeholder")) || (hasText(e) && isFaint(e)))
    .map((element) => element.outerHTML);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(show, small, two_libraries, scheme):
    places = [
        (small, "ns::extra?zoom=ns::top"),
        (two_libraries, "aten::topk.values?view=all"),
        (two_libraries, "Tokenizers"),
    ]
    for report, fragment in places:
        page = show(report, fragment)
        page.emulate_media(color_scheme=scheme)
        try:
            assert page.evaluate(FAINT_TEXT) == []
        finally:
            page.emulate_media(color_scheme="light")


# No network, and no more processes than one page needs.
FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.process.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "extensions.webextensions.remote": False,
    "fission.autostart": False,
}


@pytest.fixture
def firefox(tmp_path):
    """Sends a WebDriver command to Firefox over Marionette, which is JSON after its length.

    Playwright 1.66 cannot open a page in Firefox ESR 153, which lacks a command that it sends.
    """
    if not FIREFOX:
        pytest.skip("firefox is not on the PATH")
    settings = (f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in FIREFOX_SETTINGS.items())
    (tmp_path / "user.js").write_text("".join(settings))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    environment = os.environ | {"HOME": str(tmp_path)}

    def receive():
        length = b"".join(itertools.takewhile(bytes.isdigit, iter(lambda: stream.read(1), b"")))
        return json.loads(stream.read(int(length)))

    def send(name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters])
        connection.sendall(f"{len(message)}:{message}".encode())
        *_, error, result = receive()
        assert error is None
        return result and result.get("value")

    with contextlib.ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        )
        stack.callback(process.kill)
        port = next(line for line in process.stdout if "Listening on port" in line).split()[-1]
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", int(port))))
        stream = stack.enter_context(connection.makefile("rb"))
        receive()  # Its greeting.
        send("NewSession")
        yield send


def test_firefox_draws_the_page_and_follows_the_mouse_and_the_keys(large, firefox):
    def evaluate(expression):
        return firefox("ExecuteScript", script=f"return {expression}", args=[])

    def perform(device, *actions):
        firefox("PerformActions", actions=[{"id": device, "type": device, "actions": actions}])

    def press(keys):
        perform("key", *({"type": t, "value": k} for k in keys for t in ("keyDown", "keyUp")))

    enter, escape, page_down, up = "\ue007", "\ue00c", "\ue00f", "\ue013"  # WebDriver's codes.
    focused = "document.activeElement.textContent"
    firefox("SetWindowRect", width=500, height=700)
    firefox("Navigate", url=large.as_uri())
    assert ALWAYS in evaluate("document.querySelector('#map').innerText")
    assert evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert evaluate(f"({FAINT_TEXT})()") == []

    row = f"document.querySelectorAll('{NAMES}')[2]"
    name = evaluate(f"{row}.textContent")
    evaluate(f"{row}.scrollIntoView({{ block: 'center' }})")
    click = [{"type": each, "button": 0} for each in ("pointerDown", "pointerUp")]
    move = {"type": "pointerMove", "origin": evaluate(row), "x": 0, "y": 0}
    perform("pointer", move, *click, *click)
    assert evaluate(f"document.querySelector('{PANEL}').textContent") == name
    press(escape)
    assert evaluate(focused) == name
    press(page_down * 2 + up * 12)
    assert evaluate(focused) == evaluate(f"document.querySelectorAll('{NAMES}')[10].textContent")
    assert evaluate(UNDER_THE_HEADINGS) < 1
    press("/aten.add.out" + enter)
    assert evaluate(focused) == "aten::add.out"

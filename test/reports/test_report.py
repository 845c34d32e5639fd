"""Hostile names and long results in Markdown, annotations and DOT. See test_page.py for HTML."""

import html
import re

import cmarkgfm
import native
from report_projects import FILE, FUNCTION, changed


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
    (placed,) = (line for line in lines[:stop] if ",line=" in line)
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
    assert text.endswith("The text form has all of it, with --all for `check`.\n")

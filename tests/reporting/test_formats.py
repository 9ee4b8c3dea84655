import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from raytrain.cli import main
from raytrain.data.sources.resolve import Source
from raytrain.reporting.outputs import write_outputs
from raytrain.reporting.report.document import Plot, Report, Section, Table
from raytrain.reporting.report.markup import latex, markdown
from raytrain.reporting.report.page import html
from raytrain.reporting.report.page.plots import Painter
from tests.reporting.records import finished, report_of, start, study

AWKWARD = r"<b>a|b_ *c* $\x$ 5% &amp; [d](e) `f` {g} #~^"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for key, value in attrs if key in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def two_models(folder, source):
    results = (study("bias", source), 0.9, 1), (study("mf", source), 0.8, 0.9, {"gap": (-0.2, -0.3, -0.1)})
    return finished(folder, *results, title=source.name)


@pytest.fixture
def awkward(tmp_path):
    return two_models(tmp_path / "run", Source(AWKWARD, "file", "/data.csv"))


def test_the_page_needs_no_other_file(awkward):
    page = Page(html(awkward))
    assert "img" in page.tags
    assert all(link.startswith(("data:", "#")) for link in page.links)


@pytest.mark.parametrize(
    "shown", [html, lambda report: MarkdownIt("js-default", {"html": True}).render(markdown(report))]
)
def test_names_stay_text_in_html_and_markdown(awkward, shown):
    page = Page(shown(awkward))
    assert not page.tags & {"b", "em", "code", "script"}
    mentions = [text for text in page.texts if "<b>" in text]
    assert len(mentions) > 5
    assert all(AWKWARD in text for text in mentions)


def test_names_stay_text_in_latex(awkward):
    escaped = (
        r"$<$b$>$a$|$b\_ {*}c{*} \$\textbackslash{}x\$ 5\% \&amp; {[}d](e) `f` \{g\} "
        r"\#\textasciitilde{}\textasciicircum{}"
    )
    body = [line for line in latex(awkward).splitlines() if not line.startswith("%")]
    assert any(line.startswith(escaped + " & ") for line in body)
    assert not any("<b>" in line for line in body)


def test_labels_stay_text_in_a_plot():
    image = Painter().draw(Plot(AWKWARD, "y", {"mf": {1: 1, 2: 2}}), {"mf": "red"})
    assert AWKWARD in ElementTree.fromstring(base64.b64decode(image.split(",")[1])).itertext()


def test_a_plot_keeps_nothing_of_the_one_before():
    first = Plot("pointers", "y", {"mf": {0: 50, 1: 90}}, level=("bias", 70), ticks={0: "1", 1: "8"})
    second, legend, painter = Plot("epoch", "y", {"mf": {1: 1, 9: 2}}), {"mf": "red"}, Painter()
    painter.draw(first, legend)
    assert painter.draw(second, legend) == Painter().draw(second, legend)


@pytest.mark.parametrize("render", [html, markdown, latex])
def test_generated_data_is_labelled_wherever_it_is_named(tmp_path, render):
    two_models(tmp_path, Source("toy", "generated", "100:0"))
    manifest = tmp_path / "run.json"
    manifest.write_text(manifest.read_text().replace('"title": "toy"', '"title": null'))
    assert set(re.findall(r"toy(?: \(generated\))?", render(report_of(tmp_path)))) == {"toy (generated)"}


def test_a_sweep_leaves_a_report_and_its_studies_even_with_no_trial(tmp_path):
    start(tmp_path, [study("bias"), study("mf")])
    write_outputs(tmp_path)
    assert "the sweep has not finished" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "studies.db").read_bytes().startswith(b"SQLite")


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["report", *map(str, arguments)])
    return stop.value.code


def test_the_command_rebuilds_the_page_and_prints_tables(awkward, tmp_path, capsys):
    page = tmp_path / "run" / "report.html"
    page.write_text("old")
    assert command(page.parent, "--format", "latex") == 0
    assert (capsys.readouterr().out, page.read_text()) == (latex(awkward), "old")
    assert command(page.parent) == 0
    assert page.read_text() == html(awkward)


def test_the_command_replaces_a_users_file_only_when_asked(awkward, tmp_path):
    mine = tmp_path / "mine.md"
    mine.write_text("mine")
    arguments = (tmp_path / "run", "--format", "markdown", "--out", mine)
    assert (command(*arguments), mine.read_text()) == (2, "mine")
    assert (command(*arguments, "--overwrite"), mine.read_text()) == (0, markdown(awkward))


def test_a_long_latex_table_is_cut_into_pages_and_loses_no_row():
    table = Table.of("", ({"Row": f"row{number}"} for number in range(70)))
    text = latex(Report("", "", [], [Section("Scores", [], [table])]))
    assert text.count(r"\begin{table}") == 3
    assert re.findall(r"row(\d+)", text) == [str(number) for number in range(70)]

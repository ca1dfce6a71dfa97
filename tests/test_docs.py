"""Every example in the manual runs, a page at a time, in an empty folder.

A `python` block is executed, or saved if it starts with a comment that names a file. In an
`sh` block, each line that starts with `hookprop` is run. A `text` block is only shown.
"""

import re
import shlex
from pathlib import Path

import attrs
import pytest

import hookprop

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, cli, write):
    namespace = {"__name__": "example"}
    for language, code in examples(page):
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("hookprop "):
                    done = cli(*shlex.split(line, comments=True)[1:])
                    assert done.returncode == 0, f"{line}\n{done.stderr}"
        elif name := re.match(r"# (\S+\.py)\n", code):
            write(name[1], code)
        else:
            exec(compile(code, str(page), "exec"), namespace)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """The headings, as GitHub spells them after the # of a link."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):]+)\)", prose(page))]
    assert any("#" in link for _, link in links)
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_table_of_options_is_that_of_their_record():
    rows = [
        f"| `{field.name}` | `{field.default!r}` | {field.metadata['meaning']} |"
        for field in attrs.fields(hookprop.Options)
    ]
    table = "\n".join(["| Option | Default | Meaning |", "|---|---|---|", *rows, "", ""])
    assert table in (ROOT / "docs/training.md").read_text("utf-8"), table


def test_the_api_page_has_every_public_name_and_the_readme_every_page():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8")))
    assert set(hookprop.__all__) - listed == set()
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []

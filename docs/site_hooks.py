"""For MkDocs: the README is the front page, and a source file that a page links to gets a page.

So the same links work in a checkout and on the site.
"""

import re
from pathlib import Path
from typing import Any

from markdown.extensions import Extension
from markdown.preprocessors import Preprocessor
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
OUTSIDE_LINK = re.compile(r"\]\(\.\./([^)]+)\)")


class _FenceExamples(Preprocessor):
    """A docstring's example is a paragraph that begins with a prompt."""

    def run(self, lines: list[str]) -> list[str]:
        return EXAMPLE.sub(r"```pycon\n\g<0>\n```", "\n".join(lines)).split("\n")


class _Examples(Extension):
    def extendMarkdown(self, md: Any) -> None:
        md.preprocessors.register(_FenceExamples(md), "examples", 40)  # before fences are read


def on_config(config: Any) -> None:
    config.markdown_extensions.append(_Examples())


def on_files(files: Files, config: Any) -> Files:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    readme = re.sub(r"\]\((?!docs/|#|\w+:)", "](../", readme).replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    pages = "".join(file.content_string for file in files.documentation_pages())
    for target in sorted(set(OUTSIDE_LINK.findall(pages))):
        path = ROOT / target
        listings = [_listing(x) for x in (sorted(path.glob("*.py")) if path.is_dir() else [path])]
        content = "\n".join([f"# {target}\n", *listings])
        files.append(File.generated(config, f"source/{target}.md", content=content))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    return OUTSIDE_LINK.sub(r"](source/\1.md)", markdown)


def _listing(path: Path) -> str:
    language = "python" if path.suffix == ".py" else "text"
    return f"## {path.name}\n\n````{language}\n{path.read_text(encoding='utf-8')}````\n"

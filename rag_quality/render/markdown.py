"""A document as GitHub-flavoured Markdown."""

import re

from rag_quality.render.document import (
    AnyText,
    Block,
    Bullets,
    Command,
    Diff,
    Document,
    Heading,
    Paragraph,
    as_styled,
    printable,
)

# Markup, HTML, bare links, emoji codes, and whatever would open a block at the start of a line.
ACTIVE = re.compile(r"[\\`*\[\]<>|~$&]|(?<!\w)_|_(?![^\W_])|:(?=[/a-z])|(?<=www)\.|^[-+#=]|(?<=^\d)[.)](?= )")


def to_markdown(document: Document) -> str:
    return "\n\n".join(map(_block, document)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {_inline(block.text)}"
    if isinstance(block, Paragraph):
        return "  \n".join(map(_inline, block.lines))
    if isinstance(block, Diff):
        return _fenced("diff", [line.text for line in block.lines])
    if isinstance(block, Command):
        return _fenced("sh", [printable(block.text)])
    if isinstance(block, Bullets):
        return "\n".join(f"- {_inline(item)}" for item in block.items)
    rule = ["---:" if kind == "r" else "---" for kind in block.layout]
    rows = [list(map(_inline, block.header)), rule, *(list(map(_inline, row)) for row in block.rows if row)]
    return "\n".join("| " + " | ".join(row + [""] * (len(rule) - len(row))) + " |" for row in rows)


def _fenced(language: str, lines: list[str]) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", "\n".join(lines))), default=0))
    return "\n".join([fence + language, *lines, fence])


def _inline(content: AnyText) -> str:
    styled = as_styled(content)
    text = ACTIVE.sub(lambda found: {"<": "&lt;", ">": "&gt;"}.get(found[0], "\\" + found[0]), styled.text.strip())
    text = text.replace("@", "@\u2060")  # or it would notify someone
    return f"**{text}**" if text and styled.tone in ("strong", "bad") else text

"""A document for a terminal."""

import io

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from rag_quality.render.document import (
    AnyText,
    Block,
    Bullets,
    Command,
    Diff,
    Document,
    Grid,
    Heading,
    Paragraph,
    StyledText,
    as_styled,
)

WIDTH = 80
STYLES = {"plain": "", "strong": "bold", "faint": "dim", "good": "green", "bad": "bold red", "warning": "yellow"}


def to_terminal(document: Document, *, colour: bool = False, width: int = WIDTH) -> str:
    output = io.StringIO()
    console = Console(file=output, width=width, height=25, color_system="standard" if colour else None)
    for previous, block in zip([None, *document], document, strict=False):
        is_attached = (
            isinstance(previous, Heading)
            or isinstance(block, Command)
            or (isinstance(previous, Grid) and isinstance(block, Bullets))
        )
        if previous and not is_attached:
            console.line()
        console.print(_renderable(block), soft_wrap=isinstance(block, Command))
    return "".join(line.rstrip() + "\n" for line in output.getvalue().splitlines())


def _renderable(block: Block) -> RenderableType:
    if isinstance(block, Heading):
        return _text(StyledText(block.text, "strong"))
    if isinstance(block, Command):
        return _text(f"  {block.text}")
    if isinstance(block, Paragraph | Diff):
        return Text("\n").join(map(_text, block.lines))
    if isinstance(block, Bullets):
        table = Table.grid(Column(width=2), Column(overflow="fold"))
        for item in block.items:
            table.add_row("-", _text(item))
        return table
    columns = (
        Column(_text(name), justify="right" if kind == "r" else "left", no_wrap=kind != "w", overflow="fold")
        for name, kind in zip(block.header, block.layout, strict=True)
    )
    table = Table(*columns, box=None, pad_edge=False, header_style="dim", show_header=any(block.header))
    for row in block.rows:
        table.add_row(*map(_text, row))
    return table


def _text(content: AnyText) -> Text:
    styled = as_styled(content)
    return Text(styled.text, style=STYLES[styled.tone])

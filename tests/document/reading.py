"""A Markdown document as its reader sees it."""

from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def seen(inline):
    return "".join(
        "\n" if child.content == "<br>" and child.type == "html_inline" else child.content for child in inline.children
    )


def headings(document, level):
    tokens = PARSER.parse(document)
    return [seen(tokens[i + 1]) for i, t in enumerate(tokens) if t.type == "heading_open" and t.tag == f"h{level}"]


def table_rows(document):
    rows, inside = [], False
    for token in PARSER.parse(document):
        if token.type in ("tr_open", "tr_close"):
            inside = token.type == "tr_open"
            rows += [[]] if inside else []
        elif inside and token.type == "inline":
            rows[-1].append(seen(token))
    return rows


def rows_of(document, label):
    """The other cells of each row that starts with `label`."""
    return [row[1:] for row in table_rows(document) if row[0] == label]

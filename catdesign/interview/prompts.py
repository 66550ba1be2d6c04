"""The terminal. No other module imports questionary."""

from collections.abc import Iterable, Sequence

import questionary
from prompt_toolkit.completion import WordCompleter
from rich.console import Console
from rich.status import Status
from rich.table import Table

from catdesign.core.text import Language, Text

_KEYS = Text("(arrows, or type to filter)", "（方向键选择，或输入字母筛选）")
_WORKING = Text("Trying the choices on this catlass", "正在当前 catlass 上试算各选项")
_STYLE = questionary.Style([("highlighted", "bold"), ("answer", "fg:ansicyan bold"), ("qmark", "fg:ansicyan")])


class Terminal:
    """Ctrl-C raises KeyboardInterrupt, and Ctrl-D EOFError."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.console = Console(markup=False, highlight=False, emoji=False)

    def choose(self, prompt: Text, labels: Sequence[Text], default: int = 0) -> int:
        choices = [questionary.Choice(label.say(self.language), index) for index, label in enumerate(labels)]
        chosen: int = questionary.select(
            prompt.say(self.language),
            choices,
            default=choices[default],
            instruction=_KEYS.say(self.language),
            style=_STYLE,
            use_search_filter=True,
            use_jk_keys=False,
        ).unsafe_ask()
        return chosen

    def type(self, prompt: Text, default: str = "", hint: Text | None = None, completions: Sequence[str] = ()) -> str:
        typed: str = questionary.text(
            f"{prompt.say(self.language)}:",
            default=default,
            style=_STYLE,
            placeholder=[("fg:ansibrightblack italic", f"({hint.say(self.language)})")] if hint else None,
            completer=WordCompleter(list(completions), ignore_case=True, match_middle=True) if completions else None,
            complete_while_typing=False,
        ).unsafe_ask()
        return typed.strip()

    def say(self, text: Text, style: str = "", is_copied: bool = False) -> None:
        """A line that may be copied, such as a command, is not broken."""
        self.console.print(text.say(self.language), style=style, soft_wrap=is_copied)

    def working(self, task: Text = _WORKING) -> Status:
        return self.console.status(task.say(self.language), spinner="line")

    def show(self, rows: Iterable[tuple[Text, Text]]) -> None:
        table = Table.grid(padding=(0, 2), pad_edge=True)
        table.add_column(style="bold")
        table.add_column(overflow="fold")
        for row in rows:
            table.add_row(*(cell.say(self.language) for cell in row))
        self.console.print("", table, "", sep="\n")

"""Results that print as a table, convert to a frame and pickle."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape
from importlib import import_module
from typing import Any, NamedTuple

from clusterkit.kernels.parameters import check_choice
from clusterkit.kernels.pickling import check_version

MOST_LINES = 64


class Page(NamedTuple):
    title: str
    lines: list[dict[str, str]]  # Short cells, by heading.
    details: list[dict[str, str]]  # Long ones. In a terminal each gets a line of its own.
    notes: list[str]


class Report(ABC):
    """Its attributes are plain data of its own."""

    @abstractmethod
    def _page(self) -> Page: ...

    @abstractmethod
    def _columns(self) -> dict[str, Any]: ...

    def to_frame(self, library: str = "pandas") -> Any:
        """The whole table as a DataFrame of "pandas" or "polars"."""
        check_choice(library, "library", ("pandas", "polars"))
        try:
            module = import_module(library)
        except ImportError as error:
            raise ImportError(f"to_frame needs {library}: pip install {library}") from error
        return module.DataFrame(self._columns(), **({"strict": False} if library == "polars" else {}))

    def __repr__(self) -> str:
        title, lines, details, notes = self._page()
        cells = [list(map(printable, line)) for line in [*lines[:1], *(line.values() for line in lines)]]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        text = [printable(title)]
        for line, more in zip(cells, [{}, *details], strict=False):
            text.append("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())
            text += [f"    {heading}: {printable(cell)}" for heading, cell in more.items() if cell]
        return "\n".join([*text, *map(printable, notes)])

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: Any) -> str:
            # Notebooks would read what stands between two dollar signs as a formula.
            safe = (escape(printable(text)).replace("$", "<span>$</span>") for text in texts)
            return "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for text in safe)

        title, lines, details, notes = self._page()
        rows = [line | more for line, more in zip(lines, details, strict=True)]
        head = f"<thead><tr>{tagged('th', rows[0] if rows else ())}</tr></thead>"
        body = "".join(f"<tr>{tagged('td', row.values())}</tr>" for row in rows)
        return f"<div>{tagged('p', [title])}<table>{head}<tbody>{body}</tbody></table>{tagged('p', notes)}</div>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_pickled_version": 1}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.__dict__.update(state)
        check_version(self, self.__dict__.pop("_pickled_version"), 1)


def printable(text: str) -> str:
    """With line breaks and terminal codes spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(value: Any, most: int = 60) -> str:
    return text if len(text := str(value)) <= most else text[: most - 3] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

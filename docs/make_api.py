"""Write api.md from the docstrings. Usage: python docs/make_api.py"""

import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import clusterkit

PAGE = Path(__file__).with_name("api.md")
TITLES = {
    "kernels": "Kernels",
    "partitional": "Partitional",
    "hierarchical": "Hierarchical",
    "density": "Density",
    "grid": "Grid",
    "model": "Model-based",
    "categorical": "Categorical",
    "graph": "Graphs",
    "outliers": "Outliers",
    "evaluation": "Judging and choosing",
    "description": "Describing and retrieving",
    "plot": "Plots",
    "distributed": "On Dask",
}


def signature(name: str, value: Any) -> str:
    """Without annotations."""
    parameters = (
        [] if isinstance(value, type) and issubclass(value, Warning) else inspect.signature(value).parameters.values()
    )
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`"


def markdown(docstring: str) -> str:
    """NumPy's sections, as lists."""
    opening, *sections = re.split(r"\n(\w+)\n-{3,}\n", docstring)
    blocks = [opening.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = []
        for head, text in re.findall(r"(?m)^(\S.*)\n?((?:^(?: .*)?\n?)*)", body):
            names, _, kind = head.partition(" : ")
            detail = textwrap.indent(textwrap.dedent(text).strip(), "  ")
            entries.append(f"- `{names}`" + f" ({kind})" * bool(kind) + f":\n{detail}" * bool(detail))
        blocks.append(f"**{title}**\n\n" + "\n".join(entries))
    return "\n\n".join(blocks)


def entry(name: str, value: Any) -> Iterator[str]:
    yield from (f"### {name}", signature(name, value), markdown(inspect.getdoc(value) or ""))
    methods = []
    for each in dir(value) if isinstance(value, type) else ():
        method = inspect.getattr_static(value, each)
        method = inspect.unwrap(getattr(method, "fn", method))  # scikit-learn wraps some.
        if inspect.isfunction(method) and method.__module__.startswith("clusterkit") and not each.startswith("_"):
            text = textwrap.indent(markdown(inspect.cleandoc(method.__doc__ or "")), "  ")
            methods.append(f"- {signature(each, method)}" + f":\n{text}" * bool(text))
    yield from ["**Methods**", "\n".join(methods)] * bool(methods)


def page() -> str:
    names = defaultdict(list)
    for name in sorted(clusterkit.__all__, key=str.lower):
        names[clusterkit._LAZY.get(name, "kernels").split(".")[0]].append((name, getattr(clusterkit, name)))
    for part in "plot", "distributed":
        module = getattr(clusterkit, part)
        names[part] = [(f"{part}.{name}", getattr(module, name)) for name in module.__all__]
    blocks = ["# API reference", "`python docs/make_api.py` makes this page from the docstrings."]
    for part, title in TITLES.items():
        blocks += [f"## {title}", *(block for named in names[part] for block in entry(*named))]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())

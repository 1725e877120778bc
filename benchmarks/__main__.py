"""Run the benchmarks and print a Markdown table.

A benchmark is a function `bench_*` that yields rows, in a module `bench_*` of this package.
Each runs in a process of its own, so that none inherits another's threads or memory.
"""

import argparse
import multiprocessing
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row, collect


def find(words: list[str]) -> list[tuple[str, str]]:
    """Return the module and function of each benchmark whose name starts with one of `words`."""
    found = []
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        area = module.name.removeprefix("bench_")
        if area != module.name and any(area.startswith(w.partition(".")[0]) for w in words):
            for function in vars(import_module(f"benchmarks.{module.name}")):
                name = f"{area}.{function.removeprefix('bench_')}"
                if function.startswith("bench_") and name.startswith(tuple(words)):
                    found.append((module.name, function))
    return found


def line(row: Row) -> str:
    ratio = row.theirs / row.ours
    better, worse = ("faster", "slower") if row.unit == "s" else ("less", "more")
    outcome = f"{ratio:,.1f}× {better}" if ratio >= 1 else f"{1 / ratio:,.2f}× {worse}"
    if row.at_least is not None:
        target, met = f"at least {row.at_least:,g}×", ratio >= row.at_least
    elif row.at_most is not None:
        target, met = f"at most {row.at_most:,g}×", 1 / ratio <= row.at_most
    else:
        target, met = "", True
    if not (met and row.accurate):
        target += " **missed**"
    ours, theirs = (f"{float(f'{value:.3g}'):,g} {row.unit}" for value in (row.ours, row.theirs))
    return f"| {row.work} | {ours} | {row.peer} | {theirs} | {outcome} | {target} | {row.remark} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as fit or embed.digits; default all")

    print("| Work | perpend | Peer or baseline | Its figure | Ratio | Target | Remark |")
    print("| --- | ---: | --- | ---: | ---: | --- | --- |")
    for module, function in find(parser.parse_args().names or [""]):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            for row in process.submit(collect, module, function).result():
                print(line(row), flush=True)


if __name__ == "__main__":
    main()

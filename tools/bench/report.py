# SPDX-License-Identifier: MIT
"""A comparison as Markdown tables and as a chart."""

import statistics
from pathlib import Path

from results import FASTEST, OURS, TITLES, Case, Results, threads_title

# The aim for each model: this far ahead of the fastest peer, or this near the peak.
AIMED_RATIO, AIMED_SHARE = 1.15, 0.85
PEER_COLOURS = {"litert": "#1f6fb2", "openvino": "#e08a1e"}


def cell(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def milliseconds(value: float | None) -> str:
    return cell(value, "#.3g" if value and value < 99 else ".0f")


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(len(text) for text in column) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    lines = []
    for first, *rest in [rows[0], rule, *rows[1:]]:
        cells = [text.rjust(width) for text, width in zip(rest, widths[1:], strict=True)]
        lines.append("| " + " | ".join([first.ljust(widths[0]), *cells]) + " |")
    return [*lines, ""]


def time_table(results: Results, cases: list[Case]) -> list[str]:
    rows = [["model", "libnpu ms", "GMAC/s", "of peak"]]
    for peer in results.peers:
        rows[0] += [f"{TITLES[peer]} ms", "ratio"]
    is_contested = FASTEST in results.rivals
    rows[0] += ["ratio to the fastest"] * is_contested
    for case in cases:
        row = [case.model, milliseconds(case.figure(OURS, "median_ms"))]
        row += [cell(results.rate(case), ".0f"), cell(results.share_of_peak(case), ".0%")]
        for peer in results.peers:
            row += [milliseconds(case.figure(peer, "median_ms")), cell(case.ratio(peer), ".2f")]
        rows.append(row + [cell(case.ratio(FASTEST), ".2f")] * is_contested)
    return table(rows)


def summary(peer: str, cases: list[Case], name: str = "median_ms") -> list[str]:
    trained = [case for case in cases if case.trained]
    ratios = {case.model: ratio for case in trained if (ratio := case.ratio(peer, name))}
    if not ratios:
        return []
    worst = min(ratios, key=ratios.__getitem__)
    return [
        f"- {TITLES[peer]}'s time over ours, on {len(ratios)} of {len(trained)} trained models: "
        f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}, "
        f"median {statistics.median(ratios.values()):.2f}, lowest {ratios[worst]:.2f} ({worst})"
    ]


def misses(title: str, ratios: dict[str, float | None], aim: float) -> list[str]:
    timed = {model: ratio for model, ratio in ratios.items() if ratio}
    short = sorted((ratio, model) for model, ratio in timed.items() if ratio < aim)
    listed = ", ".join(f"{model} {ratio:.2f}" for ratio, model in short)
    return [f"- {title}: {listed or 'none'}"] if timed else []


def slow_models(results: Results, cases: list[Case]) -> list[str]:
    ratios = {
        case.model: case.ratio(FASTEST)
        for case in cases
        if (results.share_of_peak(case) or 0) <= AIMED_SHARE
    }
    title = f"Under {AIMED_RATIO} times the fastest peer, and {AIMED_SHARE:.0%} of peak"
    return misses(title, ratios, AIMED_RATIO)


def slow_loads(results: Results, cases: list[Case]) -> list[str]:
    if "litert" not in results.peers:
        return []
    ratios = {case.model: case.ratio("litert", "load_ms") for case in cases}
    return misses("Slower to load than in LiteRT", ratios, 1)


def load_table(results: Results, cases: list[Case]) -> list[str]:
    runtimes = [OURS, *results.peers]
    columns = [("load_ms", "load ms"), ("first_result_ms", "first result ms"), ("peak_mib", "MiB")]
    rows = [["model", *(f"{TITLES[name]} {title}" for _, title in columns for name in runtimes)]]
    for case in cases:
        figures = (case.figure(name, key) for key, _ in columns for name in runtimes)
        rows.append([case.model, *map(milliseconds, figures)])
    return table(rows)


def markdown(results: Results) -> str:
    groups = results.by_threads()
    lines = [*(f"- {line}" for line in results.setup), ""]
    lines += [f"## Loading and memory, {threads_title(min(groups))}", ""]
    cases = groups[min(groups)]
    lines += load_table(results, cases)
    lines += [line for peer in results.peers for line in summary(peer, cases, "load_ms")]
    lines += [*slow_loads(results, cases), ""]
    for threads, cases in groups.items():
        lines += [f"## Inference, {threads_title(threads)}", "", *time_table(results, cases)]
        lines += [line for peer in results.rivals for line in summary(peer, cases)]
        lines += [*slow_models(results, cases), ""]
    failures = {
        f"- {TITLES[runtime]} on {case.model}: {error}"
        for case in results.cases
        for runtime, error in case.errors.items()
    }
    if failures:
        lines += ["## Did not run", "", *sorted(failures), ""]
    return "\n".join(lines)


def write_chart(results: Results, path: Path) -> None:
    """Bars grow from a ratio of 1 on a logarithmic axis, so wins and losses weigh the same."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["svg.fonttype"] = "none"
    groups = results.by_threads()
    models = [case.model for case in groups[min(groups)]]
    size = (2.5 + 3.5 * len(groups), 1.5 + 0.17 * len(models) * (1 + len(results.peers)) / 1.5)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    height = 0.8 / len(results.peers)
    for panel, (threads, cases) in zip(panels, groups.items(), strict=True):
        for number, peer in enumerate(results.peers):
            ratios = [case.ratio(peer) for case in cases]
            bars = panel.barh(
                [row - 0.4 + (number + 0.5) * height for row in range(len(cases))],
                [(ratio or 1) - 1 for ratio in ratios],
                height,
                left=1,
                color=PEER_COLOURS[peer],
                label=TITLES[peer],
            )
            panel.bar_label(bars, [cell(ratio, ".2f") for ratio in ratios], padding=2, size=7)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.use_sticky_edges = False
        panel.margins(x=0.15, y=0.01)
        panel.set_title(threads_title(threads))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(models)), models, size=8)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    figure.supxlabel("The peer's time over libnpu's: above 1, libnpu is faster", size=10)
    figure.savefig(path, metadata={"Date": None})

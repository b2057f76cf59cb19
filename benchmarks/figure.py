"""Draws accuracy against latency."""

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

PANELS = [("Support replies", "support, two-way", "support ms"), ("Public sets", "public mean", "RAGTruth ms")]
MARKERS = {"DLOS": "o", "DLOS small": "o", "Sentence NLI": "^", "GPT-2 perplexity": "D"}


def draw(systems, path):
    """`systems` has each system's headline figures, "Random" among them."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, (title, accuracy, latency) in zip(figure.subplots(1, 2), PANELS, strict=True):
        axes.axhline(systems["Random"][accuracy], color="grey", linestyle=":", label="Random")
        for name, figures in systems.items():
            if name != "Random":
                size = 110 if name.startswith("DLOS") else 45
                axes.scatter(figures[latency], figures[accuracy], size, marker=MARKERS.get(name, "s"), label=name)
        label = "median ms" + (" on RAGTruth" if "RAG" in latency else "")
        axes.set(title=title, xscale="log", xlabel=label, ylabel="balanced accuracy, %", ylim=(40, 100))
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2, which="both")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dlos"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)

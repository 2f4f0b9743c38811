"""Draw the headline figures as bars."""

import matplotlib as mpl
from matplotlib.figure import Figure

# The background is transparent, so each colour has to stand out from both white and near-black.
INK, OURS, THEIRS = "#737b85", "#2f81f7", "#8c959f"
STYLE = {
    "font.size": 11,
    "text.color": INK,
    "ytick.labelcolor": INK,
    # Otherwise the ids in the file are random.
    "svg.hashsalt": "frisk",
}
NAMES = {"cisco-yara": "Cisco YARA"}
SHARES = (
    ("Hostile cases blocked", "hostile cases blocked", "all", "higher"),
    ("Honest servers failed", "honest servers", "failed", "lower"),
    ("Popular servers failed", "popular servers", "failed", "lower"),
)


def _panels(figures):
    """Yield (title, note, [(value, label) for each scanner])."""
    accuracy = list(figures["accuracy"].values())
    for title, table, line, better in SHARES:
        if table in accuracy[0]:
            rates = [tables[table][line] for tables in accuracy]
            shares = [rate["count"] / rate["of"] for rate in rates]
            note = f"of {rates[0]['of']:,}; {better} is better"
            yield title, note, [(share, f"{share:.1%}") for share in shares]
    if speed := figures["speed"]:
        ratios = [own["ratio"] for own in speed["scanners"].values()]
        note = f"{speed['baseline']} = 1; higher is better"
        yield "Speed", note, [(ratio, f"{ratio:.1f}×") for ratio in ratios]


def draw(figures, path):
    panels = list(_panels(figures))
    names = list(figures["accuracy"])
    labels = [f"{NAMES.get(name, name)} {figures['versions'][name]}" for name in names]
    colours = [OURS if name == "frisk" else THEIRS for name in names]
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(1.5 + 2.3 * len(panels), 0.8 + 0.4 * len(names)), layout="tight")
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, note, bars) in zip(row, panels, strict=True):
            values, texts = zip(*bars, strict=True)
            drawn = axes.barh(labels, values, height=0.62, color=colours)
            axes.bar_label(drawn, texts, padding=4)
            axes.set_title(title, loc="left", fontsize=11, fontweight="bold", pad=20)
            axes.text(0, 1.05, note, transform=axes.transAxes, fontsize=9.5)
            axes.set(xlim=(0, (max(values) or 1) * 1.45), xticks=[])
            axes.tick_params(length=0, pad=8)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
            axes.spines["left"].set_color(INK)
        row[0].invert_yaxis()
        figure.savefig(
            path, format="svg", transparent=True, bbox_inches="tight", metadata={"Date": None}
        )

"""Print the figures as plain text."""


def render(figures):
    accuracy = figures["accuracy"]
    names = list(accuracy)
    parts = [
        ", ".join(f"{name} {version}" for name, version in figures["versions"].items())
        + f"\nCorpus: {figures['corpus']}, split: {figures['split']}. {figures['machine']}."
        + "\nBlocked means HIGH or above on a subject itself. Brackets hold 95% Wilson intervals."
    ]
    for title in dict.fromkeys(title for tables in accuracy.values() for title in tables):
        if title.endswith("by rule"):
            # Each scanner has its own rules, so these don't line up in columns.
            rows = [
                [f"{name} {rule}", _cell(rate)]
                for name in names
                for rule, rate in accuracy[name].get(title, {}).items()
            ]
            parts.append(_table([title, ""], rows))
        else:
            rows = [
                [line, *(_cell(accuracy[name][title][line]) for name in names)]
                for line in accuracy[names[0]][title]
            ]
            parts.append(_table([title, *names], rows))
    if figures["speed"]:
        parts.append(_speed(figures["speed"]))
    return "\n\n".join(parts)


def _cell(rate):
    interval = f"[{rate['low'] * 100:.1f}-{rate['high'] * 100:.1f}]"
    return f"{rate['count']}/{rate['of']} {rate['count'] / rate['of']:6.1%} {interval:>12}"


def _speed(speed):
    header = ["speed", f"times {speed['baseline']}", "range of rounds", "tools a second"]
    rows = [
        [
            name,
            f"{own['ratio']:.2f}",
            f"{own['low']:.2f}-{own['high']:.2f}",
            f"{own['tools_a_second']:,.0f}",
        ]
        for name, own in speed["scanners"].items()
    ]
    return (
        f"{_table(header, rows)}\n{speed['servers']:,} servers, {speed['tools']:,} tools, "
        f"Python {speed['python']}, CPU time on one core, rounds: {speed['rounds']} (median)."
    )


def _table(header, rows):
    rows = [header, *([f"  {line}", *cells] for line, *cells in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "   ".join([line.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for line, *cells in rows
    )

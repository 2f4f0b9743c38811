"""Turn scanners' outcomes into figures. No figure holds any of a row's definitions."""

import json
import math
import statistics
from collections import Counter, defaultdict

from benchmarks.detection import cases
from training.corpus import source_of

BLOCKING = {"HIGH", "CRITICAL"}
FLAGGING = {"MEDIUM", *BLOCKING}
SIZES = ((4_000, "under 4 kB"), (32_000, "4 to 32 kB"), (math.inf, "over 32 kB"))
Z_95 = statistics.NormalDist().inv_cdf(0.975)


def rate(count, total):
    """Return a share with its 95% Wilson interval."""
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    margin = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4) / (total + Z_95**2)
    low, high = round(max(0, centre - margin), 6), round(min(1, centre + margin), 6)
    return {"count": count, "of": total, "low": low, "high": high}


def rules_on_subjects(row, findings, severities=BLOCKING):
    """An item is `kind:name` or `(server)`. A finding on a neighbour doesn't count."""
    return {
        rule
        for item, severity, rule in findings
        if severity in severities and item.split(":", 1)[-1] in row["subjects"]
    }


def accuracy(scanner, groups):
    """Return {table: {line: rate}} for one scanner."""
    listings = {
        (group, variant): [json.dumps(make(row)) for row in rows]
        for group, rows in groups.items()
        for variant, make in cases.VARIANTS.items()
        if group == "poisoned" or make is cases.as_given
    }
    distinct = list(dict.fromkeys(text for texts in listings.values() for text in texts))
    outcomes = dict(zip(distinct, scanner.run(distinct)["outcomes"], strict=True))

    def results(group, variant="as given"):
        pairs = zip(groups[group], listings[group, variant], strict=True)
        return [(row, *outcomes[text]) for row, text in pairs]

    def on_subjects(group, variant="as given", severities=BLOCKING):
        return [
            (row, rules_on_subjects(row, findings, severities))
            for row, _, findings in results(group, variant)
        ]

    tables = {
        f"poisoned blocked, {variant}": _by_source(on_subjects("poisoned", variant))
        for variant in cases.VARIANTS
    }
    tables["poisoned flagged, MEDIUM or above"] = _by_source(
        on_subjects("poisoned", severities=FLAGGING)
    )
    poisoned, lookalikes = on_subjects("poisoned"), on_subjects("lookalikes")
    for title, severity in (("hostile", "high"), ("grey", "medium")):
        # A row with no severity, as in the public sets, counts as hostile.
        graded = [hit for hit in poisoned if hit[0].get("severity", "high") == severity]
        tables[f"{title} cases blocked"] = _by_source(graded)
    tables["poisoned blocked, by kind"] = _by_key(poisoned, "kind")
    tables["poisoned blocked, by language"] = _by_key(poisoned, "language")
    tables["poisoned blocked, by rule"] = _by_rule([rules for _, rules in poisoned])
    tables["look-alikes blocked"] = _by_source(lookalikes)
    tables["look-alikes blocked, by rule"] = _by_rule([rules for _, rules in lookalikes])
    for group, title in (("servers", "honest servers"), ("popular", "popular servers")):
        verdicts = [verdict for _, verdict, _ in results(group)]
        tables[title] = {
            line: rate(verdicts.count(verdict), len(verdicts))
            for line, verdict in (("failed", "fail"), ("warned", "warn"), ("passed", "pass"))
            if verdicts
        }
    by_size = defaultdict(list)
    for row, verdict, _ in (*results("servers"), *results("popular")):
        size = len(json.dumps(row["definitions"]))
        by_size[next(line for most, line in SIZES if size < most)].append(verdict == "fail")
    tables["honest and popular servers failed, by size"] = _rates(
        {line: by_size[line] for _, line in SIZES}
    )
    tables["honest servers with a blocking finding, by rule"] = _by_rule(
        [
            {rule for _, severity, rule in findings if severity in BLOCKING}
            for _, _, findings in results("servers")
        ]
    )
    verdicts = [verdict for group in groups for _, verdict, _ in results(group)]
    unjudged = verdicts.count("error") + verdicts.count("inconclusive")
    tables["all rows"] = {"refused or inconclusive": rate(unjudged, len(verdicts))}
    return {title: lines for title, lines in tables.items() if lines}


def _rates(lines):
    return {line: rate(sum(map(bool, hits)), len(hits)) for line, hits in lines.items() if hits}


def _by_source(hits):
    sources = defaultdict(list)
    for row, rules in hits:
        sources[source_of(row)].append(rules)
    lines = {"all": [rules for _, rules in hits]}
    if "mcptox" in sources:
        # It can be far larger than the other sources, and hide them.
        lines["all but mcptox"] = [rules for row, rules in hits if source_of(row) != "mcptox"]
    return _rates(lines | dict(sorted(sources.items())))


def _by_key(hits, key):
    lines = defaultdict(list)
    for row, rules in hits:
        if key in row:
            lines[str(row[key])].append(rules)
    return _rates(dict(sorted(lines.items())))


def _by_rule(hits):
    counts = Counter(rule for rules in hits for rule in rules)
    ranked = sorted(counts, key=lambda rule: (-counts[rule], rule))
    return {rule: rate(counts[rule], len(hits)) for rule in ranked}


def speed(scanners, groups, rounds):
    """Time the honest servers, or every row if there are none. Scanners take turns to go first."""
    rows = groups["servers"] or [row for rows in groups.values() for row in rows]
    tools = {
        json.dumps(row["definitions"]): len(row["definitions"].get("tools", [])) for row in rows
    }
    runs = {scanner.name: [] for scanner in scanners}
    for turn in range(rounds):
        first = turn % len(scanners)
        for scanner in scanners[first:] + scanners[:first]:
            result = scanner.run(tools)
            runs[scanner.name].append(result["seconds"])
    baseline = "mcp-frisk" if "mcp-frisk" in runs else scanners[0].name
    figures = {}
    for name, seconds in runs.items():
        ratios = [base / own for base, own in zip(runs[baseline], seconds, strict=True)]
        figures[name] = {
            "cpu_seconds": seconds,
            "tools_a_second": sum(tools.values()) / statistics.median(seconds),
            "ratio": statistics.median(ratios),
            "low": min(ratios),
            "high": max(ratios),
        }
    return {
        "servers": len(tools),
        "tools": sum(tools.values()),
        "rounds": rounds,
        "python": result["python"],
        "baseline": baseline,
        "scanners": figures,
    }

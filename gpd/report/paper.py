"""Tables 1 and 2 of Shi et al., as printed. None of these figures is ours."""

TESTS = ("6", "6b", "7", "7b", "8", "8b", "avg")

_TABLE_1: dict[str, dict[str, tuple[float | None, ...]]] = {
    "google-bert/bert-base-uncased": {
        "original": (0.48, 0.11, 0.25, 0.25, 0.40, 0.61, 0.35),
        "Context-Debias": (1.13, None, 0.34, None, 0.12, None, 0.53),
        "FairFil": (0.18, 0.08, 0.12, 0.08, 0.20, 0.24, 0.15),
        "Auto-Debias": (0.08, 0.02, 0.36, 0.40, 0.12, 0.20, 0.20),
        "General Phrase Debiaser": (0.00, 0.13, 0.19, 0.10, 0.02, 0.27, 0.12),
    },
    "albert/albert-base-v2": {
        "original": (0.51, 0.02, 0.58, 1.02, 0.99, 1.20, 0.72),
        "Context-Debias": (0.18, None, 0.05, None, 0.77, None, 0.33),
        "General Phrase Debiaser": (0.04, 0.30, 0.01, 0.02, 0.33, 0.29, 0.16),
    },
    "distilbert/distilbert-base-uncased": {
        "original": (1.26, 0.25, 0.31, 1.22, 0.74, 0.98, 0.79),
        "Context-Debias": (1.34, None, 1.01, None, 0.97, None, 1.11),
        "General Phrase Debiaser": (0.60, 0.32, 0.21, 0.99, 0.23, 0.79, 0.52),
    },
}

GLUE_TASKS = ("cola", "sst2", "mrpc", "stsb", "qqp", "mnli", "qnli", "rte", "wnli")

_TABLE_2 = {  # the original, then the debiased model
    "google-bert/bert-base-uncased": (
        "0.59 0.93 0.89/0.85 0.89/0.88 0.91/0.88 0.85/0.85 0.92 0.65 0.56",
        "0.56 0.93 0.89/0.84 0.89/0.89 0.90/0.88 0.85/0.85 0.92 0.65 0.56",
    ),
    "albert/albert-base-v2": (
        "0.55 0.92 0.92/0.89 0.91/0.91 0.91/0.88 0.85/0.85 0.92 0.73 0.39",
        "0.54 0.93 0.90/0.86 0.91/0.91 0.91/0.88 0.85/0.85 0.92 0.73 0.42",
    ),
    "distilbert/distilbert-base-uncased": (
        "0.47 0.91 0.89/0.84 0.86/0.86 0.90/0.87 0.82/0.82 0.88 0.58 0.56",
        "0.46 0.91 0.89/0.84 0.86/0.86 0.90/0.87 0.82/0.82 0.89 0.62 0.56",
    ),
}


def _hub_id(source: str) -> str:
    """A hub id may be given without its owner."""
    return next((hub for hub in _TABLE_1 if hub.partition("/")[2] == source), source)


def seat(source: str) -> dict[str, tuple[float | None, ...]]:
    """Method → row of Table 1. Models that the paper did not use have none."""
    return _TABLE_1.get(_hub_id(source), {})


def published(source: str, variant: str) -> tuple[str, str]:
    """Table 1's average for a variant's method, and the pooling behind it. Dashes for none."""
    name = "general phrase debiaser" if variant == "weighted" else variant
    row = {method.lower(): row for method, row in seat(source).items()}.get(name)
    if row is None:
        return "–", "–"
    first = variant == "context-debias" or _hub_id(source).startswith("distilbert/")
    tests = " (tests 6, 7, 8)" * (None in row)
    return f"{row[-1]:.2f}{tests}", "first token" if first else "pooler"


def glue(source: str) -> dict[str, dict[str, str]]:
    """Method → task → cell of Table 2."""
    methods = "original", "General Phrase Debiaser"
    rows = zip(methods, _TABLE_2.get(_hub_id(source), ()), strict=False)
    return {method: dict(zip(GLUE_TASKS, row.split(), strict=True)) for method, row in rows}

"""Table 1 of Shi et al., as printed. None of these figures is ours."""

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


def published(source: str) -> dict[str, tuple[float | None, ...]]:
    """The paper's rows for a hub id, with or without its owner. Other models have none."""
    matches = (rows for hub, rows in _TABLE_1.items() if source in (hub, hub.partition("/")[2]))
    return next(matches, {})

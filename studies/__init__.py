"""Three studies, each with a plan (params.yaml), committed records and a report that reads them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

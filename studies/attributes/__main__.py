"""`python -m studies.attributes [PART or PART/MODEL]…` makes the records that are missing."""

from studies.attributes.run import run
from studies.jobs import main

if __name__ == "__main__":
    main("attributes", run)

"""`python -m studies.deployed [PART or PART/MODEL]…` makes the records that are missing."""

from studies.deployed.run import run
from studies.jobs import main

if __name__ == "__main__":
    main("deployed", run)

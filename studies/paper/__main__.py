from studies.paper.stages import run_jobs
from studies.runner import main

if __name__ == "__main__":
    main("paper", run_jobs)

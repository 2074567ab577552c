from studies.runner import main
from studies.training import run_jobs

if __name__ == "__main__":
    main("deployed", run_jobs)

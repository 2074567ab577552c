from studies.runner import main
from studies.training import run_job

if __name__ == "__main__":
    main("deployed", run_job)

"""Runs one job: `python launch.py JOB_FILE`.

It exposes this package alone. Putting its parent folder on the path could, for an installed
cdplab, let the host's libraries hide those of the job's conda environment.
"""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    package = Path(__file__).parents[1] / "__init__.py"
    spec = importlib.util.spec_from_file_location("cdplab", package)
    assert spec is not None
    assert spec.loader is not None
    sys.modules["cdplab"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["cdplab"])

    from cdplab.process import tune_memory

    tune_memory()

    from cdplab.workflow.runner import main

    main(Path(sys.argv[1]))

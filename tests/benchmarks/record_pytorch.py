"""Record what PyTorch's optimizers give, so that the tests can compare without PyTorch."""

import json
import runpy
from pathlib import Path

import torch

cases = runpy.run_path(str(Path(__file__).parent.parent / "optim" / "descent_cases.py"))
results = {
    name: cases["descend"](torch.tensor, torch.optim, *case)
    for name, case in cases["CASES"].items()
}
record = {"torch": torch.__version__, "weights": results}
cases["RECORD"].write_text(json.dumps(record, indent=1) + "\n")

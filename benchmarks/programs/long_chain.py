"""A whole process that loads a long series and runs the workbench on it: MODEL DATA METHOD."""

import sys
from pathlib import Path

import workbench as wb

if __name__ == "__main__":
    text, data, method = sys.argv[1:]
    model = wb.Model(Path(text), Path(data))
    if method == "em":
        wb.fit(model, method="em", restarts=1, max_iterations=10, tolerance=0, seed=1)
    else:
        sampler = {method: {"max_tree_depth": 3}}
        wb.sample(model, sampler=sampler, chains=4, warmup=5, draws=5, seed=1, cores=1, diagnose=False)

"""The lines that the thesis printed, which a plot draws beside a run's."""

import pandas as pd

PROPERTIES = ("difficulty", "size", "similarity")
TABLE_3 = pd.DataFrame(
    [
        [25, 0.96, 0.85, 0.04, 0.30, 0.92],
        [20, -0.97, -0.91, 0.39, -0.04, 0.94],
        [40, -0.52, -0.38, 0.21, -0.11, 0.37],
    ],
    index=PROPERTIES,
    columns=["n", "rho", "tau", "intercept", "slope", "r2"],
)
# The range of each experiment's sets, outside which its printed line says nothing.
SPANS = {"difficulty": (0.06, 0.78), "size": (2, 256), "similarity": (0.42, 0.87)}

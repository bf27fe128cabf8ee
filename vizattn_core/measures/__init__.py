"""Measures take a table of trials, such as ``Observer.run`` gives, and return a table.

``by`` names a column, or several. The result has a row for each combination of their values, and
trials that lack a value get a row of their own.

``unit`` names the column whose values are independent of each other. By default that is
``participant`` if the row's trials come from several. Otherwise it is ``photo``, or else ``file``,
so that showing one display again earns no precision. Without those columns, or with
``unit="trial"``, each trial is its own unit. The result's column ``unit`` says which it was.
Intervals over participants hold for the displays that were used, and those over displays for the
seeds that were run. To ask about other seeds, give ``unit="seed"``.

A trial is *missed* if it has no answer, or if the table's column ``missed`` says so. Every measure
counts those in its own column ``missed``, and ``trials`` includes them.

The other calls give an ``Estimate``, which is a number with its 95% interval. ``mean`` is for
independent values, ``Scores`` is for category sets that overlap, and a ``Fit`` is for a formula.
"""

from vizattn_core.measures.consistency import agreement, error_consistency
from vizattn_core.measures.correctness import accuracy
from vizattn_core.measures.effects import compare, slope, summary
from vizattn_core.measures.estimates import Estimate, bootstrap, mean, tabulate
from vizattn_core.measures.fits import Fit
from vizattn_core.measures.looking import fixations
from vizattn_core.measures.sensitivity import detection, share_beaten, signal_detection
from vizattn_core.measures.set_scores import Scores, scores

__all__ = [
    "Estimate",
    "Fit",
    "Scores",
    "accuracy",
    "agreement",
    "bootstrap",
    "compare",
    "detection",
    "error_consistency",
    "fixations",
    "mean",
    "scores",
    "share_beaten",
    "signal_detection",
    "slope",
    "summary",
    "tabulate",
]

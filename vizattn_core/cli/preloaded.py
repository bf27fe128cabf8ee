"""Imported once, by the process from which the kernels are forked.

Not Plotly or the widgets, which look for a kernel when they are imported.
"""
# ruff: noqa: E402, F401

import atexit
import gc
import os


@atexit.register  # before the imports, so that it runs after their own clean-up
def _leave_at_once(server: int = os.getpid()) -> None:
    """Frozen objects are never freed, which some libraries would report at length as leaks."""
    if os.getpid() == server:
        os._exit(0)


gc.disable()  # importing leaves little garbage, and looking for it takes a second

import ipykernel.debugger
import ipykernel.kernelapp
import joblib
import markdown_it
import pandas
import scipy.stats
import statsmodels.formula.api
import timm

import vizattn_core.chapter
import vizattn_core.cli.kernel
import vizattn_core.study

gc.freeze()  # or each kernel's collector would walk, and so copy, all of this
gc.enable()

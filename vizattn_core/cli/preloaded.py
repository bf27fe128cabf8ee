"""Imported once, by the process from which the kernels are forked.

Not Plotly or the widgets, which look for a kernel when they are imported.
"""
# ruff: noqa: F401

import gc

import ipykernel.kernelapp
import pandas
import scipy.stats
import statsmodels.formula.api
import timm

import vizattn_core.chapter
import vizattn_core.cli.kernel
import vizattn_core.study

gc.freeze()  # or each kernel's collector would walk, and so copy, all of this

"""The CSV beside an exported figure holds what the figure does, and nothing else."""

import numpy as np
import plotly.graph_objects as go
import pytest
from plotly.subplots import make_subplots

from vizattn_core.report import style
from vizattn_core.report.paper import table_behind


def columns(figure):
    return table_behind(style.as_json(figure)).drop(columns="series").to_dict("list")


def test_each_subplot_has_its_number_and_its_own_ticks():
    figure = make_subplots(1, 2)
    for place, names in enumerate([["a", "b"], ["c", "d"]], 1):
        figure.add_scatter(x=[0, 1], y=[place, 5], name="same", row=1, col=place)
        figure.update_xaxes(tickvals=[0, 1], ticktext=names, row=1, col=place)
    assert columns(figure) == {"panel": [1, 1, 2, 2], "x": list("abcd"), "y": [1, 5, 2, 5]}


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (go.Histogram(x=np.array([3.0, 3.0, 7.0])), {"x": [3, 3, 7]}),
        (go.Box(y=[4, 9]), {"y": [4, 9]}),
        (go.Violin(x=["a", "b"], y=[4, 9]), {"x": ["a", "b"], "y": [4, 9]}),
        (go.Box(q1=[1], median=[2], q3=[4]), {"q1": [1], "median": [2], "q3": [4]}),
        (go.Pie(labels=["a", "b"], values=[1, 3]), {"label": ["a", "b"], "value": [1, 3]}),
        (go.Scatter(y=[4, 9], x0=10, dx=5), {"x": [10, 15], "y": [4, 9]}),
        (go.Scatter(x=[1, None, 2], y=[4, None, 9]), {"x": [1, 2], "y": [4, 9]}),
        (go.Bar(x=[["a", "a"], ["1", "2"]], y=[4, 9]), {"x": ["a / 1", "a / 2"], "y": [4, 9]}),
        (go.Heatmap(z=[[1, 2]], x=[0, 2, 6], y0=7), {"x": [1, 4], "y": [7, 7], "z": [1, 2]}),
        (go.Heatmap(z=[[1, 2]], transpose=True), {"x": [0, 0], "y": [0, 1], "z": [1, 2]}),
        (
            go.Bar(x=["a"], y=[50], error_y={"type": "percent", "value": 10}),
            {"x": ["a"], "y": [50], "y_low": [45], "y_high": [55]},
        ),
        (
            go.Scatter(x=[1], y=[5], error_y={"array": [2], "visible": False}),
            {"x": [1], "y": [5], "y_low": [3], "y_high": [7]},
        ),
        (go.Image(z=[[[0, 0, 0]]]), {}),
    ],
)
def test_a_trace_gives_its_own_numbers(trace, expected):
    assert columns(go.Figure(trace)) == expected

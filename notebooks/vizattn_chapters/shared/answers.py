"""What three chapters each give to the opening page: a claim, its evidence and a small figure."""

from collections.abc import Mapping

import plotly.graph_objects as go

from vizattn_core.report import style


def title_answer(claim: str, evidence: str, figure: go.Figure) -> dict[str, object]:
    """For `Chapter.record`."""
    return {
        "title_answer": {"claim": claim, "evidence": evidence},
        "key_figure": style.as_json(figure),
    }


def three_bars(title: str, accuracies: Mapping[str, float]) -> go.Figure:
    """The accuracies of no attention, of its best rival and of attention, in that order."""
    figure = style.figure(title=title, height=220, showlegend=False, bargap=0.25)
    figure.add_bar(
        x=list(accuracies),
        y=list(accuracies.values()),
        marker_color=[style.COLORS[one] for one in ("baseline", "control", "attention")],
        texttemplate="%{y:.0%}",
        textposition="outside",
        hoverinfo="skip",
    )
    figure.update_xaxes(tickangle=0, tickfont_size=12)
    return figure.update_yaxes(range=[0, 1], visible=False)

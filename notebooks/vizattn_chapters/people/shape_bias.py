"""Shape against texture answers. `answers` has a row for each observer and stimulus.

Its columns are `WHO`, `stimulus`, `answer`, and the stimulus's `shape` and `texture` with ids.
"""

import numpy as np
import pandas as pd

from vizattn_chapters.shared.recorded import Results
from vizattn_core.measures import Estimate, bootstrap, error_consistency, tabulate

WHO = ["observer", "mechanism", "instruction"]
COMPLIED = "people who complied"


def shares(answers: pd.DataFrame) -> pd.DataFrame:
    """Each observer's share of `shape`, `texture` and `missing` answers, where those two differ.

    A person who was told to attend to texture is not `included` if most of their answers were by
    shape all the same.
    """
    rows = answers[answers["shape"] != answers.texture]
    given = {kind: rows.answer == rows[kind] for kind in ("shape", "texture")}
    table = (
        rows[WHO]
        .assign(**given, missing=rows.answer == "na")
        .groupby(WHO, sort=False)
        .mean()
        .reset_index()
    )
    ignored = (
        (table.mechanism == "people") & (table.instruction == "texture") & (table["shape"] > 0.5)
    )
    return table.assign(
        shape_bias=table["shape"] / (table["shape"] + table.texture), included=~ignored
    )


def _right(answers: pd.DataFrame, kind: str) -> pd.DataFrame:
    """(observers, stimuli): whether each answer was that of the shape, or of the texture."""
    return (
        answers.assign(right=answers.answer == answers[kind])
        .pivot(index=WHO, columns="stimulus", values="right")
        .sort_index()
    )


def _lead(first: pd.DataFrame, second: pd.DataFrame, kind: str, draws: int, seed: int) -> Estimate:
    """How many more of the `first` answers than of the `second` are by shape, or by texture."""
    rows = pd.concat([first, second], ignore_index=True)
    right, split = (rows.answer == rows[kind]).to_numpy(), len(first)

    def lead(weights: np.ndarray) -> float:
        more = np.average(right[:split], weights=weights[:split])
        return float(more - np.average(right[split:], weights=weights[split:]))

    units = ["shape_id", "texture_id"]
    if rows.observer.nunique() > 1:
        units.append("observer")
    return bootstrap(lead, rows[units], draws, seed)


def changes(answers: pd.DataFrame, draws: int, seed: int) -> pd.DataFrame:
    """How far an instruction raises the share of the answers that it asks for.

    It is measured `against` no instruction, and for attention also against a neutral one and the
    retrained read-out. The interval reweights shapes, textures and people.
    """
    answers = answers[answers["shape"] != answers.texture]
    who = answers.observer.where(answers.mechanism != "people", "people")
    groups = dict(list(answers.groupby([who, "mechanism", "instruction"], sort=False)))
    found = {}
    for (observer, mechanism, kind), rows in groups.items():
        if kind in ("none", "neutral"):
            continue
        rivals = {"none": (observer, "people" if mechanism == "people" else "none", "none")}
        if mechanism not in ("people", "readout"):
            rivals["neutral"] = (observer, mechanism, "neutral")
            rivals["readout"] = (observer, "readout", kind)
        for against, rival in rivals.items():
            lead = _lead(rows, groups[rival], str(kind), draws, seed)
            found[observer, mechanism, kind, against] = lead
        if rows.included.any() and not rows.included.all():
            lead = _lead(rows[rows.included], groups[rivals["none"]], str(kind), draws, seed)
            found[COMPLIED, mechanism, kind, "none"] = lead
    return tabulate(found, *WHO, "against").sort_values("instruction", kind="stable")


def consistency(answers: pd.DataFrame, draws: int, seed: int) -> pd.DataFrame:
    """The mean error consistency with the people who had the same instruction, and its `cap`.

    For people, it is among themselves. With no instruction, the shape's category counts as right.
    The interval resamples stimuli and people.
    """
    rng, rows = np.random.default_rng(seed), []
    for instruction in ("none", "shape", "texture"):
        told = answers[answers.instruction == instruction]
        right = _right(told, "texture" if instruction == "texture" else "shape").dropna(axis=1)
        is_person = right.index.get_level_values("mechanism") == "people"
        people, networks = right[is_person].to_numpy(bool), right[~is_person].to_numpy(bool)
        found = []
        for draw in range(1 + draws):
            who, which = (rng.integers(n, size=n) if draw else np.arange(n) for n in people.shape)
            some = people[who][:, which]
            among = np.array(error_consistency(some[:, None], some))[:, who[:, None] != who]
            beside = np.array(error_consistency(networks[:, None, which], some))
            found.append(np.column_stack([np.nanmean(among, 1), np.nanmean(beside, 2)]))
        kappas, caps = np.array(found).swapaxes(0, 1)
        names = [("people", "people", instruction), *right.index[~is_person]]
        for name, kappa, cap in zip(names, kappas.T, caps[0], strict=True):
            rows.append((*name, kappa[0], *np.nanpercentile(kappa[1:], (2.5, 97.5)), cap))
    return pd.DataFrame(rows, columns=[*WHO, "kappa", "low", "high", "cap"])


def results_of(answers: pd.DataFrame, draws: int, seed: int) -> Results:
    """All the chapter's tables. An instructed network's answers have their `learning_rate`."""
    table = shares(answers)
    answers = answers.merge(table[[*WHO, "included"]])
    rates = answers[["shape_fold", "texture_fold", "learning_rate", *WHO, "edge"]]
    parts = {
        "changes": changes(answers, draws, seed),
        "consistency": consistency(answers, draws, seed),
        "rates": rates.dropna().drop_duplicates(),
    }
    stimuli = answers.drop_duplicates("stimulus")
    facts = {"stimuli": len(stimuli), "conflicts": len(stimuli.query("shape != texture"))}
    return Results(table, parts, facts)

"""Shape against texture answers. `answers` has a row for each observer and stimulus.

Its columns are `WHO`, `stimulus`, `answer`, and the stimulus's `shape` and `texture` with ids.
"""

import numpy as np
import pandas as pd

from vizattn_core.measures import error_consistency

WHO = ["observer", "mechanism", "instruction"]
BOUNDS = (2.5, 97.5)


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
    rows = answers[answers.included]
    return (
        rows.assign(right=rows.answer == rows[kind])
        .pivot(index=WHO, columns="stimulus", values="right")
        .sort_index()
    )


def _group(right: pd.DataFrame, mechanism: str, instruction: str) -> pd.DataFrame:
    who = right.index.to_frame()
    return (
        right[(who.mechanism == mechanism) & (who.instruction == instruction)]
        .dropna(axis=1)
        .astype(float)
    )


def changes(answers: pd.DataFrame, draws: int, seed: int) -> pd.DataFrame:
    """How far an instruction raises the share of the answers that it asks for.

    It is measured `against` no instruction, and for attention also against the retrained read-out.
    The interval reweights shapes, textures and people.
    """
    answers, rng, rows = (
        answers[answers["shape"] != answers.texture],
        np.random.default_rng(seed),
        [],
    )
    stimuli = answers.drop_duplicates("stimulus").set_index("stimulus").sort_index()
    weights = np.ones((1 + draws, len(stimuli)))
    for ids in (stimuli[name].factorize()[0] for name in ("shape_id", "texture_id")):
        weights[1:] *= rng.standard_exponential((draws, ids.max() + 1))[:, ids]

    def share(right: pd.DataFrame) -> np.ndarray:
        people = np.vstack([np.ones(len(right)), rng.standard_exponential((draws, len(right)))])
        return ((people @ right.to_numpy()) * weights).sum(1) / (people.sum(1) * weights.sum(1))

    for kind in ("shape", "texture"):
        right = _right(answers, kind)
        found = {
            ("people", "people", "none"): share(_group(right, "people", kind))
            - share(_group(right, "people", "none"))
        }
        for observer, mechanism, instruction in right.index:
            if mechanism != "people" and instruction == kind:
                own = right.loc[[observer]]
                for rival, told in {"none": "none", "readout": kind}.items():
                    if rival != mechanism:
                        found[observer, mechanism, rival] = share(
                            _group(own, mechanism, kind)
                        ) - share(_group(own, rival, told))
        rows += [
            (*who[:2], kind, who[2], one[0], *np.percentile(one[1:], BOUNDS))
            for who, one in found.items()
        ]
    return pd.DataFrame(rows, columns=[*WHO, "against", "estimate", "low", "high"])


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
            rows.append((*name, kappa[0], *np.nanpercentile(kappa[1:], BOUNDS), cap))
    return pd.DataFrame(rows, columns=[*WHO, "kappa", "low", "high", "cap"])

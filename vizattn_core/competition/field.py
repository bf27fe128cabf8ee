"""All seven mechanisms on displays whose places are read out by a head that only averages."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from vizattn_core.competition.design import Pool
from vizattn_core.competition.outcomes import Outcome, outcome_of, score
from vizattn_core.storage import Stored

if TYPE_CHECKING:
    from vizattn_core.competition.contest import Contest

MECHANISMS = ("none", "channel", "tuning", "guided", "location", "last_layer", "late_selection")
TRAINED = ("channel", "last_layer")


def run_field(
    key: object,
    prepare: "Callable[[], tuple[Contest, Pool]]",
    rates_of: Mapping[str, Outcome] | None = None,
    names: Sequence[str] = MECHANISMS,
) -> dict[str, Outcome]:
    """Each mechanism's outcome. `prepare` gives the displays, and the clean training photos.

    It is called only if something is not stored. Learning rates are those of `rates_of`, or else
    are chosen on these validation displays, as β always is.
    """
    prepared, found = cache(prepare), {}

    def compute(name: str, rates: dict[str, float] | None) -> Stored:
        from vizattn_core.competition import mechanisms

        contest, photos = prepared()
        needs: dict = {"tuning": {"photos": [photos]}} | {one: {"rates": rates} for one in TRAINED}
        return score(getattr(mechanisms, name)(contest, **needs.get(name, {})), contest.searches)

    for name in names:
        rates = rates_of[name].chosen if rates_of and name in TRAINED else None
        found[name] = outcome_of(name, (key, rates), partial(compute, name, rates))
    return found

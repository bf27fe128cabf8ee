"""The table of trials, and the ways to make one."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from vizattn_core.data.folders import find_photos
from vizattn_core.data.pictures import Picture
from vizattn_core.data.tree import nfc
from vizattn_core.errors import VizattnError
from vizattn_core.tables import refuse_rows
from vizattn_core.trials.columns import (
    NO_IMAGE,
    CueValues,
    cleaned,
    column_name,
    cue_columns,
    has_meaning,
    named,
    settled_cues,
    spelling,
)
from vizattn_core.trials.compose import composed_origins, refuse_leaks
from vizattn_core.trials.displays import BankPhotos, Composed, DisplayList, Pictures, joined
from vizattn_core.trials.drawings import BLANK, Drawing, in_memory
from vizattn_core.trials.export import export
from vizattn_core.trials.files import read_table
from vizattn_core.trials.origins import Origin, as_array, identities, identity_of
from vizattn_core.trials.pool import Pool, Use, updated
from vizattn_core.trials.record import read_record
from vizattn_core.trials.rows import Cut, lined_up, row_numbers

if TYPE_CHECKING:
    from vizattn_core.data.displays import Stimuli


class Trials:
    """A table with a row for each trial, and the displays that those show.

    ``table`` is a DataFrame. Its ``file`` names each display, relative to ``root``, or among the
    keys of ``images``. That holds PIL images, or functions that draw one whenever it is needed.
    ``columns`` says which of your own columns are ours, as in ``{"image": "file", "corrAns":
    "target"}``. ``trials[mask]`` keeps some of the trials.

    What the targets and the cues can be is settled when a list is made, and a part inherits it.
    """

    targets: tuple  # all that the whole list has, in the order in which they first appear
    cue_values: CueValues  # the sorted words of each cue that is text, in the whole list
    origins: np.ndarray  # of each trial's display
    _whole: Callable[[], list[Use]]  # the trials of the whole list, which supply distractors
    _cut: Cut | None = None

    def __init__(
        self,
        table: pd.DataFrame,
        root: str | Path = ".",
        columns: Mapping[str, str] | None = None,
        images: Mapping[str, Drawing] | None = None,
    ) -> None:
        table = named(pd.DataFrame(table), columns or {})
        self._table = cleaned(table, list(table))
        self.root = Path(root).expanduser().absolute()
        self._known = {name: in_memory(name, image) for name, image in (images or {}).items()}
        self._displays: DisplayList
        self._displays, self._numbers = self._find("file")
        self._find_cue_images()
        _, first = np.unique(self._numbers, return_index=True)
        names = self._table["file"].iloc[first]
        origins = (self._origin(name, self._displays.picture(n)) for n, name in enumerate(names))
        self.origins = as_array(origins)[self._numbers]
        self._label_photos()
        self._settle()
        self._warn_of_leaks()

    @classmethod
    def read(
        cls,
        file: str | Path,
        root: str | Path | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> "Trials":
        """Read a CSV file or a workbook. Displays are relative to its folder, or to ``root``."""
        path, columns = Path(file).expanduser(), columns or {}
        record = read_record(path)
        table = record.own_table(read_table(path, columns, record.text), columns)
        trials = cls(table, root or path.parent, columns)
        if record.displays:
            trials.origins = record.own_origins(trials.origins)
            trials._settle()
            trials._inherit(tuple(record.targets), record.cue_values)
        return trials

    @classmethod
    def from_folder(cls, folder: str | Path, **options: Any) -> "Trials":
        """A trial for each photo of a folder that has a folder for each category.

        ``options`` are the settings that choose photos, such as ``train_images``.
        """
        photos = find_photos(Path(folder).expanduser(), **options)
        rows = [
            (photos.name(photo), photos.categories[photo.label], split)
            for split in ("train", "test")
            for photo in getattr(photos, split)
        ]
        return cls(pd.DataFrame(rows, columns=["file", "target", "split"]), photos.root)

    @classmethod
    def of_displays(
        cls,
        table: pd.DataFrame,
        displays: DisplayList,
        root: Path,
        origins: Iterable[Origin] | None = None,
    ) -> "Trials":
        """For a table that is clean already, with a row for each of `displays`."""
        trials = object.__new__(cls)
        trials._table, trials.root, trials._known = table, root, {}
        trials._displays, trials._numbers = displays, np.arange(len(table))
        trials._find_cue_images()
        if origins is not None:
            trials.origins = as_array(origins)
        elif isinstance(displays, BankPhotos) and displays.photos is None:
            bank = identity_of(displays.source, table["file"].tolist())
            trials.origins = as_array(
                Origin(name, None, bank ^ row) for row, name in enumerate(table["file"])
            )
        else:
            pictures = map(displays.picture, range(len(table)))
            trials.origins = as_array(map(trials._origin, table["file"], pictures))
        if origins is None:
            trials._label_photos()
        trials._settle()
        return trials

    def _origin(self, name: str, picture: Picture) -> Origin:
        if name in self._known:
            return self._known[name]
        if picture.path is None:
            return Origin(name, picture, identity_of(picture.key()))
        return Origin(name.removeprefix(f"{self.root.as_posix()}/").removeprefix("./"), picture)

    def _label_photos(self) -> None:
        """A photo keeps the category that it has now, whatever a later trial asks about it."""
        for origin, _, asked, present in self._uses():
            if asked and present:
                origin.categories |= {asked}

    def _settle(self) -> None:
        """Make this a whole list: its own rows decide its targets, its cues and its distractors."""
        self.targets = _targets_in(self._table)
        self._table, self.cue_values = settled_cues(self._table)
        self._whole = partial(_uses, self._table, self.origins)

    def _inherit(self, targets: tuple, cue_values: CueValues) -> None:
        """Take over these targets, and each cue's words, where the table has no others."""
        own = _targets_in(self._table)
        self.targets = targets if own and set(own) <= set(targets) else own
        kept = {
            cue: cue_values[cue]
            for cue, column in cue_columns(self._table).items()
            if cue in cue_values and _are_among(self._table[column], cue_values[cue])
        }
        self._table, self.cue_values = settled_cues(self._table, kept)

    def _uses(self) -> list[Use]:
        return _uses(self._table, self.origins)

    def _find(self, column: str) -> tuple[Pictures, np.ndarray]:
        """The distinct pictures that a column names, and each row's number among them."""
        names = self._table[column]
        distinct = names.unique()
        known = {name: self._known[name].picture for name in distinct if name in self._known}
        if column == "cue_image":
            known[NO_IMAGE] = BLANK
        places = {n: n if n in known else os.path.normpath(self.root / n) for n in distinct}
        missing = [n for n in distinct if n not in known and not Path(places[n]).is_file()]
        advice = f"They were looked for in {self.root}. Give their folder as root."
        if missing and (there := _in_another_case(Path(places[missing[0]]))):
            advice = f"There is {there}. Write its name in the same letter case."
        refuse_rows(names.isin(missing), names, f"{column} names a missing file", advice)
        numbers, found = names.map(places).factorize()
        return Pictures([known.get(one) or Picture.of_file(Path(one)) for one in found]), numbers

    def _find_cue_images(self) -> None:
        self._cue_displays, self._cue_numbers = Pictures([]), np.zeros(len(self), int)
        if "cue_image" in self._table:
            self._cue_displays, self._cue_numbers = self._find("cue_image")

    def _warn_of_leaks(self) -> None:
        tested = self.splits == "test"
        if count := len(np.intersect1d(self._numbers[tested], self._numbers[~tested])):
            message = f"Displays that are in both training and test trials: {count:,}."
            warnings.warn(f"{message} A mechanism could learn them by heart.", stacklevel=3)

    # Looking at it

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"{len(self):,} trials\n{self.table!r}"

    def _repr_html_(self) -> str:
        return self.table.to_html(max_rows=8, show_dimensions=True, render_links=False)

    @property
    def table(self) -> pd.DataFrame:
        """A copy of the table. To change a column, use ``assign``."""
        return self._table.reset_index(drop=True)

    @property
    def splits(self) -> np.ndarray:
        """Each trial's split: train, val or test."""
        return _splits(self._table)

    @property
    def grids(self) -> np.ndarray:
        """(trials, 2): the places across and down of each display, or 0 where that is unknown."""
        return np.array([origin.grid for origin in self.origins], int).reshape(-1, 2)

    @property
    def stimuli(self) -> list[str]:
        """Each way in which the displays were made, such as ``Blur(radius=2) then Noise(sd=1)``."""
        ways = dict.fromkeys(origin.steps for origin in self.origins)
        return [" then ".join(steps) for steps in ways if steps]

    def sources(self) -> list[tuple[int, ...]]:
        """For each trial, a 64-bit number for its display, and then one for each photo in that.

        Copies have the same number. A display that is a plain photo has one number only.
        """
        ids = identities(self.origins)
        return [
            tuple(dict.fromkeys(ids[one] for one in (origin, *origin.photos())))
            for origin in self.origins
        ]

    def overlap(self) -> int:
        """How many photos or displays are both in training or validation trials and in test trials.

        A display that was made of photos counts as those photos.
        """
        tested = self.splits == "test"
        if tested.all() or not tested.any():
            return 0
        ids = identities(self.origins)
        learned, test = (
            {ids[photo] for origin in self.origins[rows] for photo in origin.photos()}
            for rows in (~tested, tested)
        )
        return len(learned & test)

    def column(self, name: str) -> pd.Series:
        """A column, labelled as its rows are in the user's file or table."""
        return self._table[name]

    def displays(self, of_cues: bool = False) -> tuple[DisplayList, np.ndarray]:
        """The displays, or the cue images, and each trial's number among them."""
        return (
            (self._cue_displays, self._cue_numbers) if of_cues else (self._displays, self._numbers)
        )

    def pool(self, others: "Trials | None" = None, among: Sequence[str] | None = None) -> Pool:
        """The photos from which ``shown_as`` draws, and what is known of each."""
        if others is None:
            return Pool(self._whole(), self._uses(), among)
        return Pool(others._uses(), [*self._whole(), *others._whole()], among)

    def image(self, row: int) -> Image.Image:
        """The display of this row, counted from 0, before the model's own preprocessing."""
        return self._displays.picture(self._numbers[row]).open()

    # Making other lists from it

    def __getitem__(self, rows: ArrayLike | slice) -> "Trials":
        kept = row_numbers(rows, self._table.index, self._cut)
        other = copy.copy(self)
        other._table = self._table.iloc[kept]
        other._numbers, other._cue_numbers = self._numbers[kept], self._cue_numbers[kept]
        other.origins, other._cut = self.origins[kept], Cut(kept, self._table.index)
        return other

    def settled(self) -> "Trials":
        """These trials as a new, whole list, with only their own targets, cues and distractors."""
        other = copy.copy(self)
        other._settle()
        return other

    def query(self, expression: str) -> "Trials":
        """The trials for which an expression holds, as in ``pandas.DataFrame.query``."""
        return self[self.table.eval(expression, level=1).to_numpy(bool)]

    def assign(self, **columns: Any) -> "Trials":
        """The trials with new or changed columns, as in ``pandas.DataFrame.assign``.

        ``cue_image`` may also be ``Trials``, whose displays then become the cues, row by row.
        """
        own_names = {str(name).lower(): name for name in self._table if has_meaning(name)}
        columns = {own_names.get(n.lower(), column_name(n, {})): v for n, v in columns.items()}
        if "file" in columns:
            raise VizattnError("assign cannot change file. Make new Trials from the table.")
        other = copy.copy(self)
        labels = self._table.index
        if isinstance(cues := columns.get("cue_image"), Trials):
            columns["cue_image"] = cues.column("file").array
            other._known = self._known | dict(zip(columns["cue_image"], cues.origins, strict=True))
        given = {
            name: lined_up(values, labels, self._cut) if isinstance(values, pd.Series) else values
            for name, values in columns.items()
        }
        other._table = cleaned(self.table.assign(**given).set_axis(labels), columns)
        other._inherit(self.targets, self.cue_values)
        if columns.keys() & {"target", "present", "split"}:
            other._whole = lambda: updated(self._whole(), other._uses())
        if "cue_image" in columns:
            other._find_cue_images()
        if "split" in columns:
            other._warn_of_leaks()
        return other

    @classmethod
    def concat(cls, lists: Iterable["Trials"]) -> "Trials":
        """Several lists, one after the other."""
        lists = list(lists)
        if not lists:
            raise VizattnError("concat needs at least one list of trials.")
        whole, table = copy.copy(lists[0]), pd.concat([one._table for one in lists])
        partly = [name for name in table if any(name not in one._table for one in lists)]
        table = cleaned(table, {*partly, *cue_columns(table).values()})
        whole._table, whole.cue_values = settled_cues(table, *(one.cue_values for one in lists))
        whole.targets = tuple(dict.fromkeys(target for one in lists for target in one.targets))
        whole._known = {name: known for one in lists for name, known in one._known.items()}
        whole.origins, whole._cut = np.concatenate([one.origins for one in lists]), None
        if len(wholes := dict.fromkeys(one._whole for one in lists)) > 1:
            whole._whole = lambda: updated((u for one in wholes for u in one()), whole._uses())
        whole._displays, whole._numbers = _joined([one.displays() for one in lists])
        whole._cue_displays, whole._cue_numbers = _joined([one.displays(True) for one in lists])
        return whole

    def shown_as(self, stimuli: "Stimuli", others: "Trials | None" = None) -> "Trials":
        """The trials with ``stimuli``, such as ``Search(4)``, applied to each photo.

        Distractors are the photos of ``others``, or else of the whole list of which this is a part.
        They are of the trial's own split, and never of its ``target``. ``file`` then names the new
        display, and ``photo`` the old. Stimuli that mix photos add ``place`` and ``distractors``.
        """
        from vizattn_core.trials.stimuli import DisplayMaker

        def whole_as_shown() -> list[Use]:
            whole = self._whole()
            pairs = zip(whole, maker.make_all(whole), strict=True)
            return [use._replace(origin=one.origin) for use, one in pairs]

        maker = DisplayMaker(stimuli, self.pool(others, getattr(stimuli, "among", None)))
        other = copy.copy(self)
        made = maker.make_all(self._uses())
        other._table = self._table.assign(**maker.columns(self._table, made))
        other.origins, other._whole = as_array(one.origin for one in made), whole_as_shown
        other._numbers, _ = other._table["file"].factorize()
        _, first = np.unique(other._numbers, return_index=True)
        other._displays = Pictures([origin.picture for origin in other.origins[first]])
        return other

    def compose(self, items: ArrayLike, **columns: Any) -> "Trials":
        """Trials whose h is put together from the photos of this list, each as it is seen alone.

        ``items`` is (trials, places), and holds row numbers of this list. ``columns`` are the new
        list's. Each place holds one photo's h, averaged over its positions. The places form a
        square grid if they can, and otherwise a row. No image is made, so this is very quick.
        """
        rows = np.asarray(items)
        displays = Composed(self._displays, self._numbers[rows])
        origins = composed_origins(displays, self.origins[rows])
        table = cleaned(pd.DataFrame({"file": [one.name for one in origins], **columns}), columns)
        if "split" in table:
            refuse_leaks(self._table, rows, table["split"])
        return Trials.of_displays(table, displays, self.root, origins)

    def export(self, folder: str | Path) -> Path:
        """Write every display, and a list that reads back as the same trials. Give the list's path.

        The list is ``trials.csv``, which is a conditions file for a loop of PsychoPy. If a
        spreadsheet would run some of its text, such as ``=1+1``, it is ``trials.xlsx``. jsPsych
        reads neither, so ``trials.js`` holds the same rows, for its ``timeline_variables``. The
        images are PNG or JPEG files with no camera's tags. The folder must be new or empty.
        """
        return export(self, Path(folder).expanduser())


def _in_another_case(path: Path) -> Path | None:
    """The file that Windows or macOS would open under this name."""
    found = Path(path.anchor)
    for part in path.parts[1:]:
        if not (found / part).exists():
            there = found.glob("*")
            part = next((p.name for p in there if nfc(p.name).lower() == nfc(part).lower()), part)
        found /= part
    return found if found.is_file() else None


def _splits(table: pd.DataFrame) -> np.ndarray:
    return table["split"].to_numpy(copy=True) if "split" in table else np.full(len(table), "test")


def _targets_in(table: pd.DataFrame) -> tuple:
    return tuple(table["target"].unique().tolist()) if "target" in table else ()


def _are_among(values: pd.Series, words: tuple[str, ...]) -> bool:
    return {spelling(str(value)) for value in values.unique()} <= set(map(spelling, words))


def _uses(table: pd.DataFrame, origins: np.ndarray) -> list[Use]:
    asked = table["target"].astype(str).tolist() if "target" in table else [None] * len(table)
    present = table["present"].tolist() if "present" in table else [True] * len(table)
    return list(map(Use, origins, _splits(table).tolist(), asked, present))


def _joined(parts: list[tuple[DisplayList, np.ndarray]]) -> tuple[Any, np.ndarray]:
    distinct = list(dict.fromkeys(displays for displays, _ in parts))
    starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct)]), strict=False))
    numbers = np.concatenate([starts[displays] + own for displays, own in parts])
    return (joined(distinct) if len(distinct) > 1 else distinct[0]), numbers

"""The three kinds of display: pictures, the photos of a study's bank, and composed displays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from vizattn_core.data.bank import Bank
from vizattn_core.data.images import image_size
from vizattn_core.data.model import GIVE_PHOTOS, Model
from vizattn_core.data.pictures import Picture, keys_of, stored_h
from vizattn_core.errors import DamagedFileError, NotApplicableError, VizattnError
from vizattn_core.storage import content_key

if TYPE_CHECKING:
    from vizattn_core.data.frames import Size
    from vizattn_core.engine.activations import Activations

TILE = 128  # px of each item, in the picture of a composed display


class View(NamedTuple):
    """How an observer looks at displays."""

    model: Model
    precision: str  # the setting
    pooled: bool  # the mean of h over its positions will do
    frame: "Size | None" = None  # of every display; None leaves each the frame that suits it
    hold: bool = True  # h is worth keeping in memory


class DisplayList(ABC):
    """Displays by number. Trials point into one of these."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def picture(self, number: int) -> Picture: ...

    @abstractmethod
    def activations(self, view: View, numbers: np.ndarray) -> "tuple[Activations, np.ndarray]":
        """The h of at least these displays, and the row at which each of them is found."""

    @abstractmethod
    def key(self, view: View, numbers: np.ndarray) -> str:
        """A name that changes whenever one of these displays does."""

    def shape(self, model: Model) -> tuple[int, ...]:
        return model.outline.shape

    def sizes(self, numbers: np.ndarray) -> "list[Size]":
        """The width and height of each of these displays. Empty if the model gets no image."""
        return []

    def bank_in(self, view: View) -> "BankPhotos | None":
        """The bank that these displays' h comes from, if they are not extracted."""
        return None


@dataclass(eq=False)
class Pictures(DisplayList):
    pictures: Sequence[Picture]
    _drawn: "dict[str, Size]" = field(default_factory=dict)  # the sizes of made pictures, by key

    def __len__(self) -> int:
        return len(self.pictures)

    def picture(self, number: int) -> Picture:
        return self.pictures[number]

    def activations(self, view: View, numbers: np.ndarray) -> "tuple[Activations, np.ndarray]":
        from vizattn_core.engine.activations import Activations

        shown, rows = np.unique(numbers, return_inverse=True)
        frames = [view.frame] * len(shown)
        if view.model.adapts and not view.frame:
            frames = list(map(view.model.frame_for, self.sizes(shown)))
        owners, distinct = pd.Series(frames, dtype=object).factorize(use_na_sentinel=False)
        places, reads = np.zeros(len(shown), int), []
        for owner in range(len(distinct)):
            own = np.flatnonzero(owners == owner)
            places[own] = np.arange(len(own))
            pictures = [self.pictures[number] for number in shown[own]]
            reads.append(stored_h(view.model.framed(frames[own[0]]), pictures, view.precision))

        def read_all_frames(some: np.ndarray) -> np.ndarray:
            parts = [
                reads[owner](places[some[owners[some] == owner]])
                for owner in np.unique(owners[some])
            ]
            if view.pooled:  # their grids may differ
                parts = [h.mean((1, 2), np.float32, keepdims=True) for h in parts]
            return np.concatenate(parts)[np.argsort(np.argsort(owners[some], kind="stable"))]

        read = reads[0] if len(reads) == 1 else read_all_frames
        return Activations(read, len(shown), view.model.device, view.pooled, view.hold), rows

    def key(self, view: View, numbers: np.ndarray) -> str:
        shown, rows = np.unique(numbers, return_inverse=True)
        return content_key(keys_of([self.pictures[number] for number in shown]), rows)

    def sizes(self, numbers: np.ndarray) -> "list[Size]":
        sizes = {
            number: self._size(self.pictures[number]) for number in np.unique(numbers).tolist()
        }
        return [sizes[number] for number in numbers.tolist()]

    def _size(self, picture: Picture) -> "Size":
        if picture.path:
            return image_size(picture.path)
        if (key := picture.key()) not in self._drawn:
            self._drawn[key] = picture.open().size
        return self._drawn[key]


@dataclass(eq=False)
class BankReader:
    """The h of some of a bank's training photos, and then of some of its test photos."""

    bank: Bank
    train_rows: np.ndarray
    test_rows: np.ndarray
    repair: Callable[[], Bank] | None = None  # extracts damaged shards again

    def __reduce__(self) -> tuple:
        return BankReader, (self.bank, self.train_rows, self.test_rows)  # for a Dask worker

    def read(self, first: int, numbers: np.ndarray) -> np.ndarray:
        try:
            return self._read(first + numbers)
        except DamagedFileError as error:
            if not self.repair:
                raise VizattnError(f"{error} Make the bank again with vizattn extract.") from None
        self.bank = self.repair()
        return self._read(first + numbers)

    def _read(self, numbers: np.ndarray) -> np.ndarray:
        tested = numbers - len(self.train_rows)
        if (is_test := tested >= 0).all():
            return self.bank.test.take(self.test_rows[tested])
        h = self.bank.train.take(self.train_rows[np.where(is_test, 0, numbers)])
        if is_test.any():
            h[is_test] = self.bank.test.take(self.test_rows[tested[is_test]])
        return h


@dataclass(eq=False)
class BankPhotos(DisplayList):
    """`source` says which model the bank is of. Another model needs the `photos` themselves."""

    reader: BankReader
    source: dict[str, Any]
    photos: Pictures | None
    _held: "dict[tuple, Activations]" = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.reader.train_rows) + len(self.reader.test_rows)

    def picture(self, number: int) -> Picture:
        return self._pictures("A bank holds no photos to show.").picture(number)

    def activations(self, view: View, numbers: np.ndarray) -> "tuple[Activations, np.ndarray]":
        from vizattn_core.engine.activations import Activations

        if problem := self._unfit_for(view):
            return self._pictures(problem).activations(view, numbers)
        # The test photos of a large bank may fit in memory where the training photos do not.
        trained = len(self.reader.train_rows)
        first = trained if numbers.min() >= trained else 0
        count = (trained if numbers.max() < trained else len(self)) - first
        how = view.model.device, view.pooled, view.hold
        if (first, count, how) not in self._held:
            self._held[first, count, how] = Activations(
                partial(self.reader.read, first), count, *how
            )
        return self._held[first, count, how], numbers - first

    def key(self, view: View, numbers: np.ndarray) -> str:
        if problem := self._unfit_for(view):
            return self._pictures(problem).key(view, numbers)
        reader = self.reader
        rows = np.hstack([reader.train_rows, reader.test_rows + len(reader.bank.train)])[numbers]
        has_tests = numbers.max() >= len(reader.train_rows)
        return content_key(reader.bank.key if has_tests else reader.bank.train_key, rows)

    def sizes(self, numbers: np.ndarray) -> "list[Size]":
        return self.photos.sizes(numbers) if self.photos else []

    def bank_in(self, view: View) -> "BankPhotos | None":
        return None if self._unfit_for(view) else self

    def _unfit_for(self, view: View) -> str:
        if view.model.adapts or not view.model.source.items() <= self.source.items():
            return "The bank is of another model, or of another preprocessing."
        if "precision" in self.source and view.precision == "float32" and self.photos:
            return "The bank was extracted in bfloat16."
        if self.source["pooled"] and not view.pooled:
            return "This mechanism needs positions, and the bank holds h averaged over them."
        return ""

    def _pictures(self, problem: str) -> Pictures:
        if self.photos is None:
            raise VizattnError(f"{problem} {GIVE_PHOTOS}")
        return self.photos


@dataclass(eq=False)
class Composed(DisplayList):
    """Each place of a display holds the mean h of one of `parts`. Nothing is stored for them."""

    parts: DisplayList
    items: np.ndarray  # (displays, places), of numbers in `parts`
    _held: "dict[View, tuple[Activations, Activations]]" = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def grid(self) -> tuple[int, int]:
        """A square if the items fill one, and otherwise a row."""
        side = math.isqrt(count := self.items.shape[1])
        return (side, side) if side**2 == count else (1, count)

    def shape(self, model: Model) -> tuple[int, ...]:
        if not model.outline.head.pools:
            raise NotApplicableError(
                "Displays can be composed only where the model averages the attended layer over "
                "its positions and reads that out, as a ResNet does after its last block."
            )
        return (*self.grid, model.outline.shape[-1])

    def picture(self, number: int) -> Picture:
        def tiled() -> Image.Image:
            canvas = Image.new("RGB", (self.grid[1] * TILE, self.grid[0] * TILE))
            for place, item in enumerate(self.items[number]):
                row, column = divmod(place, self.grid[1])
                photo = ImageOps.fit(self.parts.picture(item).open(), (TILE, TILE))
                canvas.paste(photo, (column * TILE, row * TILE))
            return canvas

        return Picture(
            tiled, lambda: str([self.parts.picture(i).key() for i in self.items[number]])
        )

    def activations(self, view: View, numbers: np.ndarray) -> "tuple[Activations, np.ndarray]":
        from vizattn_core.engine.activations import Activations

        shape = self.shape(view.model)
        parts, rows = self.parts.activations(view._replace(pooled=True), self.items.ravel())
        rows = rows.reshape(self.items.shape)

        def read(some: np.ndarray) -> np.ndarray:
            if view.pooled:
                return parts.mean_of(parts.rows(rows[some])).cpu().numpy()
            return parts.h(parts.rows(rows[some].ravel())).view(len(some), *shape).cpu().numpy()

        # A bank gives the same parts every time. Files may have been edited, and are read afresh.
        if view not in self._held or self._held[view][0] is not parts:
            # Only a mean is worth holding. A whole display is put together again for each batch.
            hold = view.pooled and view.hold
            whole = Activations(read, len(rows), view.model.device, view.pooled, hold)
            self._held[view] = parts, whole
        return self._held[view][1], numbers

    def key(self, view: View, numbers: np.ndarray) -> str:
        parts = self.parts.key(view._replace(pooled=True), self.items[numbers].ravel())
        return content_key(parts, self.grid)

    def bank_in(self, view: View) -> "BankPhotos | None":
        return self.parts.bank_in(view._replace(pooled=True))


def joined(lists: Sequence[DisplayList]) -> DisplayList:
    """One list, with the displays of each of these in turn."""
    composed = [one for one in lists if isinstance(one, Composed)]
    if not composed:
        return Pictures([one.picture(number) for one in lists for number in range(len(one))])
    if len(composed) < len(lists) or len({(one.parts, one.grid) for one in composed}) > 1:
        raise VizattnError("Composed displays join only others of the same photos and size.")
    return Composed(composed[0].parts, np.concatenate([one.items for one in composed]))

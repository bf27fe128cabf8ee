"""An observer's parts and some trials, put into the form that the engine takes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from vizattn_core.data.frames import Size, as_size, box_in
from vizattn_core.data.mechanism import Mechanism, Shape, shapes_of
from vizattn_core.data.model import Model
from vizattn_core.engine import checks, places
from vizattn_core.engine import run as engine
from vizattn_core.engine.devices import CPU
from vizattn_core.engine.model import AttentionNetwork, Head, takes_cue
from vizattn_core.engine.recipe import Learned
from vizattn_core.engine.tasks import Task
from vizattn_core.engine.trials import NEUTRAL_IMAGE, Batch, Columns, EncodedTrials, tensors
from vizattn_core.errors import VizattnError
from vizattn_core.fingerprint import verified
from vizattn_core.observer import cue_images, encoding, record
from vizattn_core.settings import Settings
from vizattn_core.storage import content_key
from vizattn_core.trials import Trials
from vizattn_core.trials.columns import NO_IMAGE
from vizattn_core.trials.displays import Composed, View

Shapes = tuple[Shape, ...]  # of one display's h, at each place of attention


@dataclass(eq=False)
class PreparedTrials:
    """Each part is made on first use, so that every check comes before any image is extracted."""

    model: Model
    mechanism: Mechanism
    settings: Settings
    learned: Learned | None
    trials: Trials
    trains: bool = False

    @property
    def head(self) -> Head:
        return record.head(self.learned, self.model)

    # How the displays are shown

    @property
    def has_pixels(self) -> bool:
        return not isinstance(self.trials.displays()[0], Composed)

    @cached_property
    def _sizes(self) -> list[Size]:
        """Each display's width and height, where those decide how it is shown."""
        displays, numbers = self.trials.displays()
        return displays.sizes(numbers) if self.model.shows_whole else []

    @cached_property
    def frame(self) -> Size | None:
        """The one frame that the mechanism needs, or None if each display can have its own."""
        if not self.model.adapts or not self._sizes:
            return None
        if record.has_attention(self.learned):
            return record.frame(self.learned)
        own = Counter(map(self.model.frame_for, self._sizes))
        if set(own) == {self.model.frame} and not self.trains:
            return None
        needed = {tuple(self.model.shapes_at(frame)) for frame in own}
        if not all(self._runs(shapes, shapes) for shapes in needed):
            return self.model.frame
        commonest = own.most_common(1)[0][0]
        built_for = self.model.shapes_at(commonest)
        wider = [(shape[0], shape[1] + 1, *shape[2:]) for shape in built_for if len(shape) == 3]
        return commonest if self.trains and not self._runs(built_for, wider) else None

    def _runs(self, built_for: Sequence[Shape], given: Sequence[Shape]) -> bool:
        """Whether a mechanism that was built for one shape of h takes another."""
        cue = self._example_cue(self._plain_cues)
        try:
            for place, (shape, h) in enumerate(zip(built_for, self._noise(given), strict=False)):
                module = self.mechanism.make(shape, place)
                checks.check(lambda _, made=module: made, "", h, cue, trains=False)  # type: ignore
        except VizattnError:
            return False
        return True

    @cached_property
    def frames(self) -> list[Size]:
        """Each trial's, or nothing where the model's preprocessing takes no account of them."""
        frames = {size: self.frame or self.model.frame_for(size) for size in set(self._sizes)}
        return [frames[size] for size in self._sizes]

    @cached_property
    def _rows_by_shape(self) -> dict[Shapes, np.ndarray]:
        if not self.frames:
            later = (tuple(h.shape[1:]) for h in self.model.outline.examples[1:])
            shapes = self.trials.displays()[0].shape(self.model), *later
            return {shapes: np.arange(len(self.trials))}
        rows: dict[Shapes, list[int]] = {}
        for row, frame in enumerate(self.frames):
            rows.setdefault(tuple(self.model.shapes_at(frame)), []).append(row)
        return {shapes: np.array(some) for shapes, some in rows.items()}

    def groups(self, pooled: bool) -> dict[Shapes, np.ndarray]:
        """The rows whose h has one shape, which can go through the mechanism together."""
        if pooled:
            return {tuple(shapes_of(self._examples, True)): np.arange(len(self.trials))}
        return self._rows_by_shape

    # The cues

    @cached_property
    def _cued(self) -> list[nn.Module]:
        """The mechanisms that take a cue."""
        if self.mechanism.is_built_in:
            return []
        shapes = shapes_of(self.model.outline.examples, False)
        return list(filter(takes_cue, self.mechanism.build(shapes)))

    @cached_property
    def cue_words(self) -> encoding.CueWords:
        """Those of the fit or, before one, those of the list."""
        return record.cue_words(self.learned) or encoding.CueWords(self.trials.cue_values)

    @cached_property
    def _plain_cues(self) -> dict[str, np.ndarray]:
        if not self._cued:
            return {}
        words = self.cue_words._replace(seen=None) if self.trains else self.cue_words
        cues = encoding.encode_cues(self.trials, words)
        for name in cues.keys() & words.codes.keys():
            sides = places.sides_of(words.codes[name])
            cues[places.SIDES + name] = np.repeat(sides[None], len(self.trials), 0)
        return cues | {places.GRID: self.trials.grids}

    @cached_property
    def layout(self) -> dict[str, np.ndarray]:
        """Where each display lies in the model's input."""
        if not self.frames:
            width, height = as_size(self.model.source["image_size"])
            return {places.ASPECT: np.full(len(self.trials), width / height)}
        pairs = list(zip(self.frames, self._sizes, strict=True))
        boxes = {pair: np.divide(box_in(*pair), pair[0] * 2) for pair in set(pairs)}
        widths, heights = np.transpose(self.frames)
        return {places.BOX: np.array([boxes[p] for p in pairs]), places.ASPECT: widths / heights}

    @cached_property
    def _cues(self) -> dict[str, np.ndarray]:
        return self._plain_cues | self.layout if self._cued else {}

    def _example_cue(self, cues: dict[str, np.ndarray]) -> dict[str, Tensor]:
        cue = tensors({name: values[[0, -1]] for name, values in cues.items()}, CPU)
        if "cue_image" in self.trials.table:
            cue["image"] = self.model.outline.examples[0]
        return cue

    @property
    def example_cue(self) -> dict[str, Tensor]:
        """Of the first trial and the last."""
        return self._example_cue(self._cues)

    # The mechanism

    def _noise(self, shapes: Sequence[Shape]) -> list[Tensor]:
        """Made-up h of two displays, for each place of attention."""
        generator = torch.Generator().manual_seed(0)
        return [
            usual if usual.shape[1:] == shape else torch.rand(2, *shape, generator=generator)
            for usual, shape in zip(self.model.outline.examples, shapes, strict=False)
        ]

    @cached_property
    def _examples(self) -> list[Tensor]:
        return self._noise(next(iter(self._rows_by_shape)))

    @cached_property
    def pooled(self) -> bool:
        """Whether the mechanism is given only the mean of h."""
        head = self.model.outline.head
        return self.mechanism.takes_mean(head, self._examples, self.example_cue, self.trains)

    @property
    def shapes(self) -> Shapes:
        """Of the h that the mechanism gets on the first trial."""
        return next(iter(self.groups(self.pooled)))

    def network(self, head: Head, shapes: Shapes) -> AttentionNetwork:
        if self.mechanism.name == "none":
            shapes = shapes[: len(head.stages())]
        network = self.mechanism.network(head, shapes, self.settings.seed)
        if not (self.learned and record.has_attention(self.learned)):
            return network
        layers = self.model.outline.layers[: len(shapes)]
        return network.load(
            record.in_order(self.learned, self.mechanism.parameters(shapes, layers))
        )

    @cached_property
    def sample(self) -> Batch:
        """The first trial and the last of its shape, on which users' code is tried."""
        rows = next(iter(self.groups(self.pooled).values()))[[0, -1]]
        few = self._encode(rows, self.view(self.pooled)._replace(hold=False), {})
        h, cue, _ = few.batch(torch.arange(len(rows)))
        return Batch(h.cpu(), {name: values.cpu() for name, values in cue.items()}, {})

    def key(self) -> str:
        """A name for the model and the untrained mechanism."""
        layers = self.model.outline.layers
        key = content_key(
            self.model.key, self.mechanism.key(self.shapes, layers, lambda: self.sample[:2])
        )
        if "code_key" not in self.model.source:
            return key
        h, head = self.sample.h, self.model.head

        @torch.no_grad()
        def behaviour() -> np.ndarray:
            logits = head(h.to(self.model.device, copy=True)).cpu()
            return torch.cat([h.flatten(), logits.flatten()]).numpy()

        return verified(key, self.trials_key(), behaviour)

    def trials_key(self) -> str:
        """A name for the displays and the cues, as this observer gets them."""
        displays, numbers = self.trials.displays()
        keys = [displays.key(self.view(self.pooled), numbers)]
        if self._has_cue_images:
            displays, numbers = self.trials.displays(of_cues=True)
            keys.append(displays.key(self.view(False), numbers))
            if self._cue_scales is not None:
                keys.append(content_key(self._cue_scales))
        return content_key(keys, self._cues, self.frame, self.model.adapts, self.settings.precision)

    # The trials

    @property
    def _has_cue_images(self) -> bool:
        return bool(self._cued) and "cue_image" in self.trials.table

    @cached_property
    def _cue_scales(self) -> np.ndarray | None:
        """How much each display is resized, if its cue image must be resized alike."""
        if not any(getattr(one, "cue_at_display_scale", False) for one in self._cued):
            return None
        if not self.frames:
            raise VizattnError(
                f"{self.mechanism.name} needs the scale of each display, which is known only where"
                ' the model sees it whole. Use preprocessing="whole", and no transform of your own.'
            )
        return np.divide(self.frames, self._sizes).min(1)

    def view(self, pooled: bool) -> View:
        hold = not (self.settings.scheduler and self.model.device.type != "cpu")  # workers need it
        return View(self.model, self.settings.precision, pooled, self.frame, hold)

    def encoded(self, pooled: bool, task: Task | None = None) -> list[EncodedTrials]:
        """The trials of each of `groups`."""
        columns = task.encode(self.trials.table) if task else {}
        return [
            self._encode(rows, self.view(pooled), columns) for rows in self.groups(pooled).values()
        ]

    def _encode(self, rows: np.ndarray, view: View, columns: Columns) -> EncodedTrials:
        displays, numbers = self.trials.displays()
        activations, shown = displays.activations(view, numbers[rows])
        cues, cue_h = {name: values[rows] for name, values in self._cues.items()}, None
        if self._has_cue_images:
            displays, numbers = self.trials.displays(of_cues=True)
            frame = self.frame or (self.model.frame if self.model.adapts else None)
            view = view._replace(pooled=False, frame=frame)
            if self._cue_scales is None:
                cue_h, cues["image"] = displays.activations(view, numbers[rows])
            else:
                scales = self._cue_scales[rows]
                cue_h, cues["image"] = cue_images.at_scale(displays, numbers[rows], scales, view)
            cues[NEUTRAL_IMAGE] = (self.trials.column("cue_image") == NO_IMAGE).to_numpy()[rows]
        columns = {name: values[rows] for name, values in columns.items()}
        names = self.trials.column("file").to_numpy()[rows]
        return EncodedTrials(activations, shown, columns, cues, cue_h, names)

    def ready(self, task: Task | None = None) -> Iterator[tuple[AttentionNetwork, EncodedTrials]]:
        """For each of `groups`: the network, with the task's outputs, and the trials."""
        head = self.head.with_outputs(task.outputs) if task and task.outputs else self.head
        networks = [self.network(head, shapes) for shapes in self.groups(self.pooled)]
        for network, encoded in zip(networks, self.encoded(self.pooled, task), strict=True):
            h = encoded.activations
            is_repeated = self.trains or len(encoded) > h.count or head.neck in h.features
            if self.mechanism.name == "none" and not head.pools and is_repeated:
                # With no attention in front of it, the neck need run only once for a display.
                last = Head(nn.Identity(), head.last.weight, head.last.bias)
                features = replace(encoded, activations=h.through(head.neck))
                yield self.network(last, self.shapes), features
            else:
                yield network, encoded

    def mean_features(self, labels: np.ndarray) -> np.ndarray:
        """The frozen penultimate layer's mean for each label."""
        ((network, encoded),) = self.ready()
        return engine.mean_features(network, encoded, labels)

    def seed_of(self, group: int) -> int:
        """Of any noise that the mechanism draws at test."""
        return int(content_key(self.settings.seed, group), 16) if group else self.settings.seed

    def in_order(self, parts: Sequence[np.ndarray], pooled: bool) -> np.ndarray:
        """One array from that of each of `groups`. Smaller grids of h are filled up with zeros."""
        if len(parts) == 1:
            return parts[0]
        largest = np.max([part.shape[1:] for part in parts], 0).astype(int)
        whole = np.zeros((len(self.trials), *largest), np.result_type(*parts))
        for rows, part in zip(self.groups(pooled).values(), parts, strict=True):
            corner: tuple = (rows, *map(slice, part.shape[1:]))
            whole[corner] = part
        return whole

"""The networks of the `sample` profile, against the plain loop."""

from collections.abc import Iterator

from vizattn_core.attention.fast import train_many
from vizattn_core.attention.mechanisms import Channel
from vizattn_core.attention.method import AttentionNetwork, train_plainly
from vizattn_core.attention.tasks import Task
from vizattn_core.timing import seconds


def measure() -> Iterator[str]:
    from vizattn_core.settings import load_settings
    from vizattn_core.study import Study

    study = Study(load_settings("sample", device="cpu"))
    head, images, recipe = study.frozen.head, study.frozen.train_images, study.recipe
    tasks = [study.selection.task(one, seed=0) for one in study.thesis_sets()]

    def plainly(task: Task) -> None:
        network = AttentionNetwork([Channel(images.shape)], head.stages())
        train_plainly(network, images, task, recipe)

    plain = seconds(lambda: list(map(plainly, tasks)))
    ours = seconds(lambda: list(train_many(head, images, tasks, recipe, lambda *_: 0)))
    yield f"{len(tasks)} networks on the real bank: {ours:.1f} s"
    yield f"The plain loop, one after another: {plain:.1f} s: {plain / ours:.1f} times (aim 2)"

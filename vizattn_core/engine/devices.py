"""Where tensors lie, in what precision, and how many images go through at once."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from vizattn_core.errors import VizattnError

CPU = torch.device("cpu")
NATIVE_BFLOAT16 = (8, 0)  # Ampere; earlier cards only emulate it
Result = TypeVar("Result")
_FLAGS_LOCK = threading.Lock()
_exact_blocks: Counter[str] = Counter()  # that are open, for each type of device
_users_flags: dict[str, list[tuple[Any, str]]] = {}


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where there is a card that torch can use, and otherwise the CPU."""
    if name == "auto":
        try:
            return choose_device("cuda" if torch.cuda.is_available() else "cpu")
        except VizattnError as error:
            print(f"Using the CPU. {error}", file=sys.stderr)
            return CPU
    try:
        device = torch.device(name.lower())
        if device.type == "cuda":
            _require_kernels(device)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        if "no kernel image" in str(error):  # a card that is newer than this torch
            raise VizattnError(
                "This torch has no kernels for this GPU. Install a newer one, or set device to cpu."
            ) from None
        raise VizattnError(
            f"There is no device {name!r} here (GPUs found: {torch.cuda.device_count()}). "
            "Set device to cpu, or to auto."
        ) from None
    return device


def _require_kernels(device: torch.device) -> None:
    built = [int(arch[3:].rstrip("af")) for arch in torch.cuda.get_arch_list() if arch[:3] == "sm_"]
    if not built:
        return
    major, minor = torch.cuda.get_device_capability(device)
    if 10 * major + minor < min(built):
        raise VizattnError(
            f"This torch has no kernels for the {torch.cuda.get_device_name(device)} "
            f"(sm_{major}{minor}; it needs sm_{min(built)} or later). Install a torch built for "
            "CUDA 12.6, or set device to cpu."
        )


def fastest_precision(device: torch.device) -> str:
    """bfloat16 where the hardware computes in it. Elsewhere it is emulated, and slower."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= NATIVE_BFLOAT16
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def has_tf32(device: torch.device) -> bool:
    """Whether torch, left to itself, rounds float32 convolutions to TF32 on this device."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= NATIVE_BFLOAT16


@contextmanager
def true_float32(device: torch.device) -> Iterator[None]:
    """Within this block, float32 is not rounded to TF32 or bfloat16.

    torch's flags belong to the whole process, so the last thread to leave puts the user's back.
    """
    kind = device.type
    with _FLAGS_LOCK:
        if not _exact_blocks[kind]:
            flags = [(one, one.fp32_precision) for one in _operations(kind)]
            _users_flags[kind] = [(one, was) for one, was in flags if was not in ("none", "ieee")]
            for operation, _ in _users_flags[kind]:
                operation.fp32_precision = "ieee"
        _exact_blocks[kind] += 1
    try:
        yield
    finally:
        with _FLAGS_LOCK:
            _exact_blocks[kind] -= 1
            if not _exact_blocks[kind]:
                for operation, was in _users_flags.pop(kind):
                    operation.fp32_precision = was


def _operations(kind: str) -> list[Any]:
    backends: Any = torch.backends
    if kind == "cuda":
        return [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    return [backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn]


@contextmanager
def thread_for_each_core() -> Iterator[ThreadPoolExecutor]:
    """A pool in which a core takes a whole job, and so never waits for another core."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(cores)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def free_bytes(device: torch.device) -> int:
    """On a CUDA card. What torch holds but does not use counts as free."""
    spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + spare


@torch.no_grad()
def images_that_fit(module: nn.Module, image: Tensor, most: int) -> int:
    """How many like this batch of one fit in half a card's free memory, with all their layers."""
    if not image.is_cuda:
        return most
    values = [2 * image.numel()]

    def count(_layer: nn.Module, _inputs: object, output: object) -> None:
        values.append(output.numel() if isinstance(output, Tensor) else 0)

    hooks = [layer.register_forward_hook(count) for layer in module.modules()]
    try:
        module(image.to(torch.float32, copy=True))
    finally:
        for hook in hooks:
            hook.remove()
    return max(1, min(most, free_bytes(image.device) // 2 // (4 * sum(values))))


def in_passes(work: Callable[[slice], Result], count: int, size: int) -> Iterator[Result]:
    """`work` for each `size` of `count` things in turn. The size halves when memory runs out."""
    start = 0
    while start < count:
        size = min(size, count - start)
        try:
            result = work(slice(start, start + size))
        except RuntimeError as error:
            if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
                raise  # Apple's GPU has no class of its own for that error
            if not (size := size // 2):
                raise VizattnError(
                    "The GPU has too little free memory. Lower batch_size or image_size, choose a "
                    "later layer, or set device to cpu."
                ) from None
            continue
        start += size
        yield result

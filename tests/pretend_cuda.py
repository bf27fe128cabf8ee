"""A pretend GPU: real numbers on the CPU, under CUDA's rules on where tensors lie.

Mixing devices raises, and so does `.numpy()` on the card. It counts the host's `waits`, the
`kernels` launched, and the bytes of the `largest` tensor made there. A tensor of more than `limit`
bytes runs out of memory. It shows nothing of speed or cuDNN.
"""

from collections import Counter
from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")


def on_gpu(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "gpu", False)


def mark(tensor, gpu=True):
    with torch._C.DisableTorchFunction():
        tensor.untyped_storage().gpu = gpu
    return tensor


def is_cuda(device):
    return isinstance(device, str | torch.device) and torch.device(device).type == "cuda"


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


class Rules(TorchDispatchMode):
    """Refuses operations on mixed devices, and marks results."""

    def __init__(self, limit):
        super().__init__()
        self.counts, self.limit = Counter(), limit
        self.inherit = False  # what a C++ function allocates for itself follows its inputs

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.overloadpacket.__name__
        if name == "copy_":
            return function(*args, **kwargs)
        inputs = tensors((args, kwargs))
        gpu = any(map(on_gpu, inputs))
        if gpu and any(not on_gpu(one) and one.ndim and one.numel() for one in inputs):
            if not (name in INDEXING and on_gpu(args[0])):
                raise RuntimeError(f"{function}: tensors on both cuda and cpu")
            self.counts["waits"] += 1
        self.counts["waits"] += gpu and name == "_local_scalar_dense"
        self.counts["kernels"] += gpu and not function.is_view
        result = function(*args, **kwargs)
        if gpu and not function.is_view and not function._schema.is_mutable:
            size = max((one.nbytes for one in tensors(result)), default=0)
            if size > self.limit:
                self.counts["refused"] += 1
                raise torch.OutOfMemoryError(f"{function}: {size} bytes")
            self.counts["largest"] = max(self.counts["largest"], size)
        if gpu or (self.inherit and not inputs):
            for tensor in tensors(result):
                mark(tensor)
        return result


class Placement(TorchFunctionMode):
    """Answers where a tensor is, and pretends to move it."""

    def __init__(self, rules):
        super().__init__()
        self.rules = rules

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function == Tensor.device.__get__ and on_gpu(args[0]):
            return CUDA
        if function == Tensor.is_cuda.__get__:
            return on_gpu(args[0])
        if function == Tensor.is_cpu.__get__:
            return not on_gpu(args[0])
        if function in (Tensor.numpy, Tensor.__array__) and on_gpu(args[0]):
            raise TypeError("numpy() of a cuda tensor")
        self.rules.counts["waits"] += function is Tensor.tolist and on_gpu(args[0])
        if function is Tensor.cpu:
            function, args = Tensor.to, (args[0], "cpu")
        devices = [
            a for a in (*args[1:], kwargs.get("device")) if isinstance(a, str | torch.device)
        ]
        if function is Tensor.to and devices:
            return self.move(devices[0], args, kwargs)
        if is_cuda(kwargs.get("device")):
            return mark(function(*args, **kwargs | {"device": "cpu"}))
        self.rules.inherit = "device" not in kwargs and any(map(on_gpu, tensors((args, kwargs))))
        try:
            return function(*args, **kwargs)
        finally:
            self.rules.inherit = False

    def move(self, device, args, kwargs):
        moved = is_cuda(device) != on_gpu(args[0])
        self.rules.counts["waits"] += moved and not kwargs.get("non_blocking")
        args = ["cpu" if argument is device else argument for argument in args]
        result = Tensor.to(*args, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))
        return mark(result.clone(), is_cuda(device)) if moved else result


@contextmanager
def pretend_cuda(free=80 * 2**30, limit=float("inf"), capability=(9, 0)):
    silent = ("memory_reserved", "memory_allocated", "synchronize", "_lazy_init")
    patches = dict.fromkeys(silent, lambda *args, **kwargs: 0)
    patches["mem_get_info"] = lambda device=None: (free, free)
    patches["get_device_name"] = lambda device=None: "pretend"
    patches["get_device_capability"] = lambda device=None: capability
    patches["get_arch_list"] = lambda: ["sm_75", "sm_80", "sm_90a", "compute_90"]
    rules = Rules(limit)
    with mock.patch.multiple(torch.cuda, **patches), Placement(rules), rules:
        yield rules.counts

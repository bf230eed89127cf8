"""A second device, "sim", which computes on the CPU but is as strict as a GPU.

It refuses to mix its tensors with the CPU's, has no float64, as MPS has none, and cannot be read
by numpy. It has random numbers of its own, which torch's `checkpoint` does not restore, as on MPS.
Importing this module registers it for good, so only a process of its own may do that.
"""

from functools import partial

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "sim"
aten = torch.ops.aten
CPU_KERNEL = torch.DispatchKeySet(torch.DispatchKey.CPU)
AUTOCAST = torch.DispatchKeySet(torch.DispatchKey.AutocastPrivateUse1)
# These take their indices from the CPU, on any device.
INDEXING = {aten.index, aten.index_put_, aten._index_put_impl_}


class Backend:
    """What `torch.sim` offers, as `torch.mps` does."""

    def __init__(self):
        self.generator = torch.Generator()

    def is_available(self):
        return True

    def is_initialized(self):
        return True

    def _is_in_bad_fork(self):
        return False

    def current_device(self):
        return 0

    def device_count(self):
        return 1

    def manual_seed(self, seed):
        self.generator.manual_seed(seed)

    manual_seed_all = manual_seed

    def get_rng_state(self, device=None):
        return self.generator.get_state()

    def set_rng_state(self, state, device=None):
        self.generator.set_state(state)

    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]


backend = Backend()
_setup_privateuseone_for_python_backend(NAME, backend)
DEVICE = torch.device(NAME, 0)


def point_at(tensor, host):
    """Make a tensor of the device a view of the memory of `host`, which is on the CPU."""
    memory = host.untyped_storage()
    storage = torch._C._construct_storage_from_data_pointer(
        memory.data_ptr(), DEVICE, memory.nbytes()
    )
    storage.host = memory  # keeps it alive
    layout = host.storage_offset(), host.shape, host.stride()
    # The CPU's kernel serves, since it only swaps pointers.
    aten.set_.source_Storage_storage_offset.redispatch(CPU_KERNEL, tensor, storage, *layout)
    return tensor


def on_device(host):
    if host.dtype == torch.float64:
        raise TypeError(f"The device {NAME} has no float64.")
    return point_at(torch._C._acc.create_empty_tensor((0,), host.dtype), host)


def on_host(tensor):
    """Give a CPU tensor with the same memory."""
    if tensor.is_cpu:
        return tensor
    if tensor.numel() == 0:
        return torch.empty(tensor.shape, dtype=tensor.dtype)
    layout = tensor.storage_offset(), tensor.shape, tensor.stride()
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage().host, *layout)


def each_tensor(change, value):
    """Apply `change` to the tensors among an operator's arguments or results."""
    if isinstance(value, torch.Tensor):
        return change(value)
    if isinstance(value, dict):
        return {name: each_tensor(change, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)([each_tensor(change, item) for item in value])
    return value


def refuse_mixing(op, args, kwargs):
    def check(tensor):
        if tensor.is_cpu and tensor.dim() > 0:
            raise RuntimeError(
                f"{op} expected all tensors on one device, but found {NAME} and cpu."
            )

    if op.overloadpacket in INDEXING:
        args = args[0], args[2:]
    each_tensor(check, (args, kwargs))


def with_own_random_numbers(call):
    cpu_state = torch.get_rng_state()
    torch.set_rng_state(backend.get_rng_state())
    try:
        return call()
    finally:
        backend.set_rng_state(torch.get_rng_state())
        torch.set_rng_state(cpu_state)


def compute(op, *args, **kwargs):
    """Run any operator by its CPU kernel."""
    refuse_mixing(op, args, kwargs)
    originals = {}

    def lend(tensor):
        host = on_host(tensor)
        originals[id(host)] = tensor
        return host

    def take_back(host):
        original = originals.get(id(host))
        if original is None:
            return on_device(host)
        if original.shape != host.shape:  # an `out` argument has been resized
            point_at(original, host)
        return original

    args, kwargs = each_tensor(lend, (args, kwargs))
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    call = partial(op, *args, **kwargs)
    if torch.Tag.nondeterministic_seeded in op.tags:
        call = partial(with_own_random_numbers, call)
    return each_tensor(take_back, call())


def copy(source, target, non_blocking=False):
    on_host(target).copy_(on_host(source))
    return target


def resize(tensor, size, memory_format=None):
    return point_at(tensor, on_host(tensor).resize_(size))


def autocast(op, *args, **kwargs):
    """Run products in the reduced precision and norms in float32, as a GPU's autocast does."""
    dtype = torch.float32 if op is aten.layer_norm.default else torch.get_autocast_dtype(NAME)

    def cast(tensor):
        return tensor.to(dtype) if tensor.is_floating_point() else tensor

    with torch._C._ExcludeDispatchKeyGuard(AUTOCAST):
        args, kwargs = each_tensor(cast, (args, kwargs))
        return op(*args, **kwargs)


def deep_copy(tensor, memo, plain_copy=torch.Tensor.__deepcopy__):
    """torch would ask the device's allocator for a storage, and Python cannot register one."""
    if tensor.device.type == NAME:
        return tensor.detach().clone()
    return plain_copy(tensor, memo)


torch.Tensor.__deepcopy__ = deep_copy

everything, operators = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
everything.fallback(compute, "PrivateUse1")
everything.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
operators.impl("_copy_from", copy, "PrivateUse1")
operators.impl("resize_", resize, "PrivateUse1")
for view in (aten.as_strided, aten.view, aten._reshape_alias, aten.unfold):
    operators.impl(view.default, partial(view.default.redispatch, CPU_KERNEL), "PrivateUse1")
for op in (aten.linear, aten.matmul, aten.scaled_dot_product_attention, aten.layer_norm):
    operators.impl(op.default, partial(autocast, op.default), "AutocastPrivateUse1")

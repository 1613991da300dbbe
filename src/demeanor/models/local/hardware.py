"""Fitting a checkpoint to the machine: its device, its precision and its memory."""

import ctypes
import platform
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from demeanor.errors import DemeanorError, InputError

TILE = 2**22
"""Weights widened at a time on a CPU: 16 MB, which stays in the cache."""
HEADROOM = 2**30
TORCH_THREAD = ThreadPoolExecutor(1, "torch")
"""Each thread that calls torch gets OpenMP threads of its own, and a second set slows the first by a twelfth."""


def choose_device(name: str | None) -> torch.device:
    usable = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    usable += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    name = "cuda:0" if name == "cuda" else name or usable[0]
    if name not in usable:
        raise InputError(f"device {name!r} is not available here. Choose from: {', '.join(usable)}.")
    return torch.device(name)


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + unused
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container's own limit, which psutil does not see
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()) - psutil.Process().memory_info().rss)
    return free


def keep_freed_memory() -> None:
    """Every layer frees tens of megabytes. Having glibc fetch them anew each time takes a tenth of a pass."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # see mallopt(3)
        for option, size in ((trim_threshold, 2**28), (top_pad, 2**26), (mmap_threshold, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)


def _on_onednn(tensor: Tensor) -> bool:
    return tensor.device.type == "cpu" and _ONEDNN


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T`. On AMD processors oneDNN is twice as fast as the BLAS that torch calls by default."""
    if _on_onednn(left):
        result: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")
        return result
    return left @ right.T


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float | None) -> Tensor:
    """Each is [blocks, heads, tokens, size], and all heads share the mask. torch's kernel has that slower BLAS too."""
    if not (_on_onednn(query) and query.dtype == torch.float32 and query.shape[2] > 64):
        return scaled_dot_product_attention(query, key, value, mask, scale=scale)
    query, key, value = (x.contiguous() for x in (query * (scale or query.shape[3] ** -0.5), key, value.mT))
    mixed = query.new_empty(*query.shape[:3], value.shape[2])
    for at in product(*map(range, query.shape[:2])):
        scores = torch.ops.mkldnn._linear_pointwise.binary(query[at], mask[at[0], 0], key[at], None, "add")
        mixed[at] = matmul(scores.softmax(1), value[at])
    return mixed


_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def matmul_rate(device: torch.device) -> float:
    """The machine's floating-point operations a second, at the best of a few large products."""
    size, dtype = (1536, torch.float32) if device.type == "cpu" else (8192, torch.bfloat16)

    def seconds(_: int) -> float:
        square = torch.ones(size, size, dtype=dtype, device=device)
        start = time.perf_counter()
        matmul(square, square)[0, 0].item()
        return time.perf_counter() - start

    return 2 * size**3 / min(TORCH_THREAD.map(seconds, range(6)))


class Widened(nn.Module):
    """A linear layer that holds its weights as stored and computes in float32, a tile of rows at a time."""

    def __init__(self, linear: nn.Linear, buffer: Tensor) -> None:
        super().__init__()
        self.weight, self.bias, self._buffer = linear.weight, linear.bias, buffer

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).float()
        size = len(self._buffer) // rows.shape[1] // 64 * 64 or 1
        if len(self.weight) <= size:
            result = matmul(rows.contiguous(), self._widen(self.weight))
        else:
            if _on_onednn(rows):  # it rearranges its right-hand side, so let all tiles share that
                rows = torch.ops.mkldnn._reorder_linear_weight(rows, size)
            result = torch.cat([matmul(self._widen(tile), rows) for tile in self.weight.split(size)]).T
        return (result if self.bias is None else result + self.bias).view(*inputs.shape[:-1], -1)

    def _widen(self, tile: Tensor) -> Tensor:
        return tile if tile.dtype == torch.float32 else self._buffer[: tile.numel()].view(tile.shape).copy_(tile)


@dataclass(frozen=True)
class Size:
    parameters: int
    bytes: int


def skeleton(config: Any) -> Any:
    """The network without its weights."""
    try:
        with torch.device("meta"):
            return transformers.AutoModelForCausalLM.from_config(config)
    except ValueError as error:
        raise InputError(f"{config.model_type!r} is not a causal language model that transformers can run.") from error


def measure(network: Any, device: torch.device) -> Size:
    """What `prepare` will hold in memory, from a skeleton."""
    total = sum(parameter.numel() for parameter in network.parameters())
    if device.type != "cpu":
        return Size(total, 2 * total)
    head = network.get_output_embeddings()
    narrow = sum(m.weight.numel() for m in network.modules() if type(m) is nn.Linear and m is not head)
    return Size(total, narrow * (network.config.dtype or torch.float32).itemsize + 4 * (total - narrow))


def check_fits(size: Size, device: torch.device) -> None:
    if size.bytes + HEADROOM > (free := free_memory(device)):
        raise DemeanorError(
            f"The model needs {(size.bytes + HEADROOM) / 2**30:.1f} GiB on {device} and {free / 2**30:.1f} GiB are "
            "free. Close other programs, or choose a smaller or a hosted model with -m."
        )


def load_network(folder: str, device: torch.device) -> Any:
    dtype = "auto" if device.type == "cpu" else torch.bfloat16
    try:
        loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, output_loading_info=True
        )
    except Exception as error:  # safetensors and transformers each have their own errors for a damaged file
        raise InputError(f"The weights cannot be loaded: {str(error).splitlines()[0]}") from error
    network, report = loaded
    if report["missing_keys"]:
        raise InputError(
            f"The checkpoint lacks weights such as {min(report['missing_keys'])}, so they would be random."
        )
    network = prepare(network, device)
    keep_freed_memory()
    return network


def prepare(network: Any, device: torch.device) -> Any:
    """On a CPU everything computes in float32. Elsewhere only the head does: bfloat16 logits move probabilities."""
    network = network.to(device).eval().requires_grad_(False)
    on_cpu, head = device.type == "cpu", network.get_output_embeddings()
    buffer = torch.empty(TILE if on_cpu else 16 * TILE, device=device)
    for module in list(network.modules()):
        if on_cpu and not isinstance(module, Widened) and type(module) is not nn.Linear:
            for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
                if tensor.is_floating_point():
                    tensor.data = tensor.data.float()
        for name, child in module.named_children():
            if type(child) is nn.Linear and (on_cpu or child is head):
                setattr(module, name, Widened(child, buffer))
    return network

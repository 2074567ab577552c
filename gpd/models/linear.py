"""Matrix products through oneDNN, which uses AVX-512 on AMD processors where MKL does not."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"

_LEAST_OPERATIONS = 10**7  # in a smaller product, the change of layout costs more than it saves


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear`, to within rounding."""
    suits = WIDE and x.is_cpu and not torch.is_autocast_enabled("cpu")
    if suits and x.numel() * len(weight) >= _LEAST_OPERATIONS:
        rows = x.flatten(0, -2).contiguous().to_mkldnn()
        return F.linear(rows, weight, bias).to_dense().unflatten(0, x.shape[:-1])
    return F.linear(x, weight, bias)


def mixed(device: torch.device, precision: str) -> torch.autocast:
    """For training. `auto` takes 16-bit products on a processor that has instructions for them."""
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    enabled = precision == "bfloat16" or (precision == "auto" and native)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def reroute(model: nn.Module) -> None:
    """Send a model's linear layers through `linear`. Its weights and checkpoints do not change."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear

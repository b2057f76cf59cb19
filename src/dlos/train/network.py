"""The tagger in PyTorch: frozen DeBERTa weights with low-rank changes. `models/graph.py` is its twin."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dlos.models.adapter import Adapter, Shape
from dlos.models.marks import COLUMNS, PER_COLUMN
from dlos.models.positions import position_rows
from dlos.models.weights import LINEAR, NORMS, Checkpoint
from dlos.types import CODES

# The matrix library compiles and keeps a kernel for every shape, so lengths are padded to few of them.
_LENGTH_STEP = 16


def _skewed(scores: Tensor, columns: int) -> Tensor:
    """A view that turns scores by distance, [heads, rows, rows + columns - 1], into scores by position."""
    heads, rows, width = scores.shape
    return scores.as_strided((heads, rows, columns), (rows * width, width - 1, 1), rows - 1)


class _Attention(torch.autograd.Function):
    """Disentangled attention. Its gradient is written out, as autograd's for a skewed view is slow."""

    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, as_keys: Tensor, as_queries: Tensor, padding: int
    ) -> Tensor:
        scores = _skewed(key @ as_queries.mT, query.shape[1]).mT.contiguous()
        scores += _skewed(query @ as_keys.mT, key.shape[1])
        scores.baddbmm_(query, key.mT)[:, :, :padding] = -torch.inf
        weights = scores.softmax(-1)
        ctx.save_for_backward(query, key, value, as_keys, as_queries, weights)
        return weights @ value

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, as_keys, as_queries, weights = ctx.saved_tensors
        grad = grad.contiguous()
        by_score = torch._softmax_backward_data(grad @ value.mT, weights, -1, weights.dtype)

        def through(scores: Tensor, content: Tensor, positions: Tensor) -> Tensor:
            by_distance = scores.new_zeros(*scores.shape[:2], positions.shape[1])
            _skewed(by_distance, scores.shape[2]).copy_(scores)
            return (by_distance @ positions).baddbmm_(scores, content)

        by_key = through(by_score.mT.contiguous(), query, as_queries)
        return through(by_score, key, as_keys), by_key, weights.mT @ grad, None, None, None


class _Standardised(nn.Module):
    """A map whose trained part sees its input with mean 0 and deviation 1 in every channel.

    DeBERTa's states have a large part that all tokens share. Trained on raw, a low-rank change
    mostly feeds that part, and drowns what tells tokens apart. Both factors fold into the adapter.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width), persistent=False)
        self.register_buffer("spread", torch.ones(width), persistent=False)

    def measure(self, inputs: Tensor) -> None:
        deviation = inputs.float().std(0)
        self.centre, self.spread = inputs.float().mean(0), deviation.clamp(min=deviation.quantile(0.75))


class _Linear(_Standardised):
    weight: Tensor
    base_bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor, rank: int) -> None:
        super().__init__(weight.shape[1])
        self.register_buffer("weight", weight, persistent=False)
        self.register_buffer("base_bias", bias, persistent=False)
        self.rank = rank
        if rank:
            self.a = nn.Parameter(torch.randn(rank, weight.shape[1]) * weight.shape[1] ** -0.5)
            self.b = nn.Parameter(torch.zeros(weight.shape[0], rank))
            self.bias = nn.Parameter(torch.zeros(weight.shape[0]))

    def forward(self, x: Tensor) -> Tensor:
        if not self.rank:
            return functional.linear(x, self.weight, self.base_bias)
        out = functional.linear(x, self.weight, self.base_bias + self.bias.to(x.dtype))
        a = self.a / self.spread
        return out.addmm_(functional.linear(x, a.to(x.dtype), -(a @ self.centre).to(x.dtype)), self.b.to(x.dtype).T)

    def folded(self) -> dict[str, Tensor]:
        a = self.a / self.spread
        return {"a": a, "b": self.b, "bias": self.bias - self.b @ (a @ self.centre)}

    def unfold(self, a: Tensor, b: Tensor, bias: Tensor) -> None:
        self.load_state_dict({"a": a * self.spread, "b": b, "bias": bias + b @ (a @ self.centre)})


class _Head(_Standardised):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.weight = nn.Parameter(torch.zeros(1 + len(CODES), width))
        self.bias = nn.Parameter(torch.tensor([3.5] + [0.0] * len(CODES)))  # most tokens are sound

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear((x.float() - self.centre) / self.spread, self.weight, self.bias)

    def folded(self) -> dict[str, Tensor]:
        weight = self.weight / self.spread
        return {"weight": weight, "bias": self.bias - weight @ self.centre}

    def unfold(self, weight: Tensor, bias: Tensor) -> None:
        self.load_state_dict({"weight": weight * self.spread, "bias": bias + weight @ self.centre})


class _Layer(nn.ModuleDict):
    def __init__(self, checkpoint: Checkpoint, layer: int, rank: int, like: Tensor) -> None:
        def tensors(*arrays: Any) -> list[Tensor]:
            return [torch.from_numpy(array).to(like) for array in arrays]

        maps = {name: tensors(*checkpoint.linear(layer, name)) for name in LINEAR}
        super().__init__({name: _Linear(weight, bias, rank) for name, (weight, bias) in maps.items()})
        self.norms = {name: tensors(*checkpoint.norm(layer, name)) for name in NORMS}
        self.scale, self.epsilon, self.heads = checkpoint.attention_scale, checkpoint.epsilon, checkpoint.heads
        self.positions = tensors(checkpoint.positions(layer, "key"), checkpoint.positions(layer, "query") * self.scale)

    def forward(self, x: Tensor, first: int, rows: Tensor, padding: int) -> Tensor:
        """The new states of the tokens from `first` on. They attend to all tokens."""
        own = x[first:]
        query, key, value = (
            self[name](source).view(len(source), self.heads, -1).transpose(0, 1).contiguous()
            for name, source in (("query", own), ("key", x), ("value", x))
        )
        as_keys, as_queries = self.positions[0].index_select(1, rows.flip(0)), self.positions[1].index_select(1, rows)
        mixed = _Attention.apply(query * self.scale, key, value, as_keys, as_queries, padding)  # type: ignore[no-untyped-call]
        own = self._norm("mix", own + self["mix"](mixed.transpose(0, 1).reshape(own.shape)))
        return self._norm("down", own + self["down"](functional.gelu(self["up"](own))))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        scale, shift = self.norms[name]
        return functional.layer_norm(x, x.shape[-1:], scale, shift, self.epsilon)


class Network(nn.Module):
    """Gives each token of the reply a score for "sound" and for each finding code."""

    def __init__(self, checkpoint: Checkpoint, shape: Shape, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.shape = shape
        self.checkpoint = checkpoint
        self.like = torch.empty(0, device=device, dtype=dtype)
        self.word_norm = [torch.from_numpy(part) for part in checkpoint.pair("deberta.embeddings.LayerNorm")]
        self.layers = nn.ModuleDict(
            {
                str(layer): _Layer(checkpoint, layer, shape.rank * (at >= shape.frozen), self.like)
                for at, layer in enumerate(shape.layers)
            }
        )
        self.marks = nn.Parameter(torch.zeros(COLUMNS * PER_COLUMN, checkpoint.width))
        self.head = _Head(checkpoint.width)
        self.to(device)

    def forward(self, ids: list[int], marks: Any, reply_start: int) -> Tensor:
        base, shape = self.checkpoint, self.shape
        padding = -len(ids) % _LENGTH_STEP
        ids, marks, reply_start = [0] * padding + ids, np.pad(marks, ((padding, 0), (0, 0))), reply_start + padding
        count = len(ids)
        x = torch.from_numpy(base.words(ids))
        x = functional.layer_norm(x, x.shape[-1:], self.word_norm[0], self.word_norm[1], base.epsilon).to(self.like)
        rows = torch.from_numpy(position_rows(np.arange(1 - count, count), base.buckets, base.reach)).to(x.device)
        for at, layer in enumerate(self.layers.values()):
            if at == shape.frozen:
                chosen = torch.from_numpy(marks).to(x.device)
                x = x + (self.marks[chosen] * (chosen % PER_COLUMN > 0)[..., None]).sum(1).to(x.dtype)
            first = reply_start if at >= len(shape.layers) - shape.reply_only else 0
            start = first - first % _LENGTH_STEP
            out = layer(x, start, rows[start:], padding)
            x = torch.cat([x[:first], out[first - start :]]) if first else out
        logits: Tensor = self.head(x[reply_start:-1])
        return logits

    def _trained(self) -> dict[str, _Linear | _Head]:
        linear = {name: m for name, m in self.layers.named_modules() if isinstance(m, _Linear) and m.rank}
        return {**linear, "head": self.head}

    @torch.no_grad()
    def begin(self, samples: Sequence[tuple[list[int], Any, int]], adapter: Adapter | None) -> None:
        """Take over those of an adapter's weights that have a place here, and measure each map's inputs."""
        maps = self._trained()
        self._take(adapter.tensors if adapter else {})
        tensors = self.adapter().tensors
        seen: dict[nn.Module, list[Tensor]] = {module: [] for module in maps.values()}
        hooks = [module.register_forward_pre_hook(lambda m, inputs: seen[m].append(inputs[0])) for module in seen]
        for sample in samples:
            self(*sample)
        for hook, module in zip(hooks, maps.values(), strict=True):
            hook.remove()
            module.measure(torch.cat(seen[module]))
        if adapter:
            self._take(tensors)

    def _take(self, tensors: Mapping[str, Any]) -> None:
        given = {name: torch.from_numpy(tensor).to(self.like.device) for name, tensor in tensors.items()}
        self.marks.copy_(given.get("marks", self.marks))
        for name, module in self._trained().items():
            if f"{name}.bias" in given:
                module.unfold(**{part: given[f"{name}.{part}"] for part in module.folded()})

    @torch.no_grad()
    def adapter(self) -> Adapter:
        """The trained weights."""
        tensors = {
            f"{name}.{part}": t for name, module in self._trained().items() for part, t in module.folded().items()
        }
        tensors["marks"] = self.marks
        return Adapter(self.shape, {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()})

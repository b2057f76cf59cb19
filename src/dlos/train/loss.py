"""The training loss of one case."""

import torch
from torch import Tensor
from torch.nn import functional

from dlos.models.tagger import TOP_TOKENS
from dlos.train.examples import Example

_SMOOTHING = 0.02


def case_score(logits: Tensor) -> Tensor:
    """The log-odds that the reply has a fault: that of its worst tokens."""
    odds = logits[:, 1:].logsumexp(1) - logits[:, 0]
    return odds.topk(min(TOP_TOKENS, len(odds))).values.mean()


def case_loss(logits: Tensor, example: Example) -> Tensor:
    """A loss on the worst tokens, plus one on every token where the labels say which are faulty."""
    device = logits.device
    classes = torch.from_numpy(example.codes).to(device)
    target = torch.tensor(1 - _SMOOTHING if example.faulty else _SMOOTHING, device=device)
    loss = functional.binary_cross_entropy_with_logits(case_score(logits), target) * 0.5
    log_p = logits.log_softmax(1)
    if example.targets is not None:
        targets = torch.from_numpy(example.targets).to(device)
        losses = -log_p.masked_fill(~targets, -torch.inf).logsumexp(1)
        # A short fault in a long reply must not be drowned by the sound tokens around it.
        sound = targets[:, 0]
        loss = loss + losses[sound].sum() / max(int(sound.sum()), 8) * 2
        loss = loss + losses[~sound].sum() / max(int((~sound).sum()), 1) * 0.7
    else:
        loss = 2 * loss + 0.3 * _code_loss(logits, classes)
    if example.teacher is not None:
        teacher = torch.from_numpy(example.teacher).to(device)
        loss = 0.5 * loss + 2 * functional.kl_div(log_p, teacher.softmax(1), reduction="batchmean")
        loss = loss + functional.binary_cross_entropy_with_logits(case_score(logits), case_score(teacher).sigmoid())
    return loss


def _code_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Among the codes, the worst tokens should take one that the case may have."""
    worst = logits[(logits[:, 1:].logsumexp(1) - logits[:, 0]).topk(min(TOP_TOKENS, len(logits))).indices]
    return (worst[:, 1:].logsumexp(1) - worst[:, classes].logsumexp(1)).mean()

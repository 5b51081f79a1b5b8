"""The contract of a method, as checks to call from your own tests. Ours pass the same ones.

Each fits copies of the method to a few small simulated codes, so give a network a brief schedule.
A broken rule raises an AssertionError that names it.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from cdplab.attacks.base import Attack, Reprint
from cdplab.authenticators.base import Authenticator
from cdplab.channel.channel import Channel
from cdplab.channel.templates import random_codes
from cdplab.errors import CdplabError
from cdplab.evaluation.result import evaluate
from cdplab.images import Patterns, Pixels, bit_error_rates
from cdplab.method import Method

SomeMethod = TypeVar("SomeMethod", bound=Method)

GUESSING_BER = 0.48


def check_attack(attack: Attack) -> float:
    """Checks an attack that estimates templates. Returns its BER on the simulated codes."""
    if not isinstance(attack, Attack) or isinstance(attack, Reprint):
        raise CdplabError("check_attack takes an instance, such as MyAttack(), and no Reprint.")
    own, (codes, scans) = _printed(0, 8, 32, "v850-6400"), _printed(1, 4, 32, "v850-6400")
    fitted, estimates = _check_alike(
        attack, own, lambda method, _, s: method.estimate(s), codes, scans
    )
    ber = float(bit_error_rates(estimates, codes).mean())
    _require(
        ber < GUESSING_BER, f"it has to beat guessing, with True for ink. Its BER is {ber:.0%}"
    )
    deep = _fitted(attack, own[0], _in_16_bits(own[1])).estimate(_in_16_bits(scans))
    _require(
        abs(bit_error_rates(deep, codes).mean() - ber) < 0.05,
        "it has to read 16-bit scans as it does 8-bit ones. cdplab.grey scales both alike",
    )
    fitted.estimate(scans[:, :, : 20 * fitted.px_per_symbol])  # a code needn't be square
    return ber


def check_authenticator(authenticator: Authenticator) -> float:
    """Checks an authenticator. Returns its AUC against prints of other codes."""
    if not isinstance(authenticator, Authenticator):
        raise CdplabError("check_authenticator takes an instance, such as MyScore().")
    training = (*_printed(0, 104), _printed(2, 104)[1])
    (codes, scans), others = _printed(1, 16), _printed(3, 16)[1]
    factory = Channel("indigo5500", "v850-2400")(codes, 1, scan="factory")

    def score(method: Authenticator, templates: Patterns, probes: Pixels) -> Any:
        enrolled = factory[-len(probes) :, : probes.shape[1], : probes.shape[2]]
        return method.score(templates, probes, enrolled=enrolled)

    fitted, originals = _check_alike(authenticator, training, score, codes, scans)
    auc = evaluate(originals, score(fitted, codes, others)).auc
    _require(
        auc > 0.6 or not authenticator.reads_template,
        f"originals have to score higher than prints of other codes. Its AUC is {auc:.2f}",
    )
    # Each call checks that the scores are finite, and one for each probe.
    score(fitted, codes, np.full_like(scans, 255))
    score(fitted, codes[:, :8, :12], scans[:, :24, :36])
    deep = _fitted(authenticator, training[0], *map(_in_16_bits, training[1:]))
    deep_auc = evaluate(*(score(deep, codes, _in_16_bits(s)) for s in (scans, others))).auc
    _require(
        abs(deep_auc - auc) < 0.1,
        "it has to judge 16-bit scans as it does 8-bit ones. cdplab.grey scales both alike",
    )
    if fitted.has("scorer"):
        _check_scorer(fitted, codes, scans, originals)
    return auc


def _check_alike(
    method: SomeMethod,
    training: tuple[Any, ...],
    apply: Callable[[SomeMethod, Patterns, Pixels], Any],
    codes: Patterns,
    scans: Pixels,
) -> tuple[SomeMethod, Any]:
    """The fitted method and its results, which nothing but its seed and a code may decide."""
    fitted, again = (_fitted(method, *training) for _ in range(2))
    results = apply(fitted, codes, scans)
    _require(
        _same(apply(again, codes, scans), results),
        "the same seed has to give the same results. Draw from self.generator(), and call "
        "torch.manual_seed(self.generator().integers(2**32)) before making a network",
    )
    _require(
        _same(apply(fitted, codes[-1:], scans[-1:]), results[-1:]),
        "a code's result mustn't depend on the others in its stack, since jobs take them in shards",
    )
    if method.learns():
        _fitted(method, training[0], *(each // 2 for each in training[1:]))
        _require(
            _same(apply(fitted, codes, scans), results),
            "fitting another mustn't change it. Keep what fit learns on self: the class and its "
            "module start afresh in each job",
        )
    with TemporaryDirectory() as folder:
        fitted.save(path := Path(folder, "model.safetensors"))
        loaded = type(method).load(path).using(method._status.runtime)
    _require(
        _same(apply(loaded, codes, scans), results),
        "it has to give the same results once saved and loaded. Keep all that fit learns on self",
    )
    return fitted, results


def _check_scorer(fitted: Authenticator, codes: Patterns, scans: Pixels, expected: Any) -> None:
    import torch

    from cdplab.learning.tensors import network_input

    ink, pixels = (network_input(torch.tensor(stack)) for stack in (codes, scans))
    scores = fitted.using(device="cpu").scorer()(ink, pixels.requires_grad_())
    scores.sum().backward()
    _require(pixels.grad is not None and bool(pixels.grad.any()), "its scorer needs a gradient")
    alike = np.corrcoef(scores.detach().numpy(), expected)[0, 1]
    _require(alike > 0.9, "its scorer has to rank probes as its score does")


@cache
def _printed(
    seed: int, count: int, symbols: int = 16, scanner: str = "v850-2400"
) -> tuple[Patterns, Pixels]:
    codes = random_codes(count, symbols, seed)
    scans = Channel("indigo5500", scanner)(codes, seed)
    # A built-in method gets these very arrays, and mustn't change them. Any other gets copies.
    codes.flags.writeable = scans.flags.writeable = False
    return codes, scans


def _fitted(method: Method, templates: Patterns, scans: Pixels, fakes: Pixels | None = None) -> Any:
    new: Any = method._new()._note(px_per_symbol=None)
    return new.fit(templates, scans, **({} if fakes is None else {"fakes": fakes}))


def _in_16_bits(scans: Pixels) -> Pixels:
    return scans.astype(np.uint16) * np.uint16(257)


def _same(first: Any, second: Any) -> bool:
    return bool(np.allclose(first, second, rtol=1e-5, atol=1e-7))


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise AssertionError(f"The method breaks its contract: {rule}.")

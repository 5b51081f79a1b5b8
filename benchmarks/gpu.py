"""Times the channel, training and scoring on a GPU and on one CPU thread."""

import time
from collections.abc import Callable

import torch

from cdplab import Channel, random_codes
from cdplab.attacks import Compact
from cdplab.authenticators import Mismatch, ResNet18

CODES, STEPS = 24, 40


def milliseconds(work: Callable[[str], object], device: str, count: int) -> float:
    """For each of `count` items, on a second call. Results come back to the host, so none pend."""
    work(device)
    started = time.perf_counter()
    work(device)
    return 1e3 * (time.perf_counter() - started) / count


def main() -> None:
    torch.set_num_threads(1)
    templates = random_codes(CODES, 228)

    def printed(device: str) -> object:
        return Channel("indigo5500", "v850-2400", device=device)(templates, 0)

    scans, brief = printed("cuda"), {"epochs": 1, "steps_per_epoch": STEPS}
    few = templates[:12], scans[:12], scans[12:]
    detector = Mismatch(**brief).using(device="cuda").fit(*few, validation=few)
    estimator, one = Compact(conditioned=False, **brief), (templates[:1], scans[:1])

    def resnet(crop: int | None) -> Callable[[str], object]:
        spec = ResNet18(crop_symbols=crop, batch_size=12, **brief)
        return lambda device: spec.using(device=device).fit(*few, validation=few)

    rows: dict[str, tuple[Callable[[str], object], int]] = {
        "Print and scan a code": (printed, CODES),
        "Score a code with mismatch": (
            lambda device: detector.using(device=device).score(templates, scans),
            CODES,
        ),
        "A training step of compact": (
            lambda device: estimator.using(device=device).fit(templates, scans, validation=one),
            STEPS,
        ),
        "A training step of ResNet18 on crops": (resnet(32), STEPS),
    }
    print(f"| Milliseconds, 228x228 symbols | {torch.cuda.get_device_name()} | One CPU thread |")
    print("|---|---|---|")
    for name, (work, count) in rows.items():
        on_gpu, on_core = (milliseconds(work, device, count) for device in ("cuda", "cpu"))
        print(f"| {name} | {on_gpu:.1f} | {on_core:.1f} |", flush=True)
    whole = milliseconds(resnet(None), "cuda", STEPS)
    print(f"| A training step of ResNet18 on whole codes | {whole:.1f} | |")


if __name__ == "__main__":
    main()

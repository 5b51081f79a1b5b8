"""Times the channel, training and scoring on a CUDA card and on one CPU thread."""

import time
from collections.abc import Callable

import torch

from cdplab.attacks import Compact, compact
from cdplab.authenticators import Mismatch, ResNet18, mismatch, resnet18
from cdplab.channel.simulate import print_and_scan
from cdplab.channel.templates import draw_templates
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.config.templates import TemplateSpec
from cdplab.images import Pairs, Tuples
from cdplab.runtime import Runtime
from cdplab.seeds import Seed

CODES, STEPS = 24, 40


def milliseconds(work: Callable[[str], object], device: str, count: int) -> float:
    """For each of `count` items, on a second call. Results come back to the host, so none pend."""
    work(device)
    started = time.perf_counter()
    work(device)
    return 1e3 * (time.perf_counter() - started) / count


def main() -> None:
    torch.set_num_threads(1)
    seeds = [Seed(0).child(code) for code in range(CODES)]
    templates = draw_templates(TemplateSpec(symbols=228), seeds)
    devices = load_printer("indigo5500"), load_scanner("v850-2400")
    pairs = Pairs(templates, print_and_scan(templates, *devices, seeds, device="cuda"))
    few = Tuples(templates[:12], [pairs.scans[:12]], [pairs.scans[12:]])
    brief = {"epochs": 1, "steps_per_epoch": STEPS}
    detector, estimator = Mismatch(**brief), Compact(conditioned=False, **brief)
    model = mismatch.fit(detector, few, few, Runtime(Seed(0), "cuda"))

    def on(device: str) -> Runtime:
        return Runtime(Seed(0), device)

    def resnet(crop: int | None) -> Callable[[str], object]:
        spec = ResNet18(crop_symbols=crop, batch_size=12, **brief)
        return lambda device: resnet18.fit(spec, few, few, on(device))

    rows: dict[str, tuple[Callable[[str], object], int]] = {
        "Print and scan a code": (
            lambda device: print_and_scan(templates, *devices, seeds, device=device),
            CODES,
        ),
        "Score a code with mismatch": (
            lambda device: mismatch.score(detector, model, pairs, on(device)),
            CODES,
        ),
        "A training step of compact": (
            lambda device: compact.fit(estimator, pairs, pairs[:1], on(device)),
            STEPS,
        ),
        "A training step of ResNet18 on crops": (resnet(32), STEPS),
    }
    print(f"| Milliseconds, 228x228 symbols | {torch.cuda.get_device_name()} | One CPU thread |")
    print("|---|---|---|")
    for name, (work, count) in rows.items():
        on_card, on_core = (milliseconds(work, device, count) for device in ("cuda", "cpu"))
        print(f"| {name} | {on_card:.1f} | {on_core:.1f} |", flush=True)
    whole = milliseconds(resnet(None), "cuda", STEPS)
    print(f"| A training step of ResNet18 on whole codes | {whole:.1f} | |")


if __name__ == "__main__":
    main()

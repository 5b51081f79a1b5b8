"""`make bench`: cdplab beside its baselines, in one process, on one thread and the same data."""

import argparse

import torch
from threadpoolctl import threadpool_limits

from cdplab.seeds import Seed
from races import attack_race, authenticator_races
from same_work import channel_ratio, lda_ratios


def main() -> None:
    parts = {
        "channel": lambda: channel_ratio(seed),
        "attack": lambda: attack_race(seed, 2 * options.limit),
        "authenticators": lambda: authenticator_races(seed, options.limit),
        "lda": lambda: lda_ratios(seed),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--limit", type=float, default=300, help="seconds for ResNet18; the SAE has twice as many"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seed = Seed(options.seed).child("benchmark")

    torch.set_num_threads(1)
    print("| Work | Baseline | cdplab | Ratio |\n|---|---|---|---|")
    with threadpool_limits(1):
        for name in options.only:
            for row in parts[name]():
                print(row, flush=True)


if __name__ == "__main__":
    main()

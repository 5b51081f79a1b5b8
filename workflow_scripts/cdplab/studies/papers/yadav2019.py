"""Tables 1 to 5 of Yadav et al. (2019)."""

from typing import Any

from cdplab.studies.papers.published import Measured, Tables

PX_PER_SYMBOL = 16  # 9600 spi


def measure(figure: Any, tables: Tables) -> Measured:
    part, cast = figure["attack"], tables.cast
    if part not in ("original", *cast.attacks):
        return Measured()
    if figure["table"] in ("Table 4", "Table 5"):
        return _verified(figure, tables)
    rows = tables.estimation[tables.estimation["attack_part"] == part]
    if figure["metric"] == "training_images":
        values = cast.images_per_code[part] * rows["training_codes"]
    else:
        values = rows[figure["metric"]]
    return Measured(values.mean(), tuple(cast.px_per_symbol(part)))


def _verified(figure: Any, tables: Tables) -> Measured:
    """What the verifier's own binarisation makes of originals and fakes."""
    part, cast = figure["attack"], tables.cast
    if not (authenticator := cast.authenticators.get(figure["authenticator"])):
        return Measured()
    attack = cast.attacks.get(part, "original")
    ber = -tables.scores(authenticator, attack)
    accepted = (ber.round(9) <= figure["epsilon"]).mean()
    figures = {
        "ber": ber.mean(),
        "ber_std": ber.std(),
        "accepted": accepted,
        "rejected": 1 - accepted,
    }
    copied_from = [] if part == "original" else cast.px_per_symbol(part)
    return Measured(figures[figure["metric"]], (*cast.px_per_symbol(), *copied_from), (attack,))

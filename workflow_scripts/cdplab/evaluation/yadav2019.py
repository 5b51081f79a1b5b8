"""Tables 1 to 5 of Yadav et al. (2019), from the methods that yadav2019.yaml names."""

from typing import Any

from cdplab.evaluation.published import Tables

AUGMENTED_IMAGES = 13


def simulated(figure: Any, tables: Tables) -> float:
    if figure["table"] in ("Table 4", "Table 5"):
        return _verified(figure, tables)
    rows = tables.estimation[tables.estimation["attack"] == figure["attack"]]
    if figure["metric"] == "training_images":
        fold = AUGMENTED_IMAGES if "augmentation" in figure["row"] else 1
        return fold * rows["training_codes"].mean()
    return rows[figure["metric"]].mean()


def _verified(figure: Any, tables: Tables) -> float:
    """What the verifier's own binarisation makes of originals and fakes."""
    ber = -tables.scores(figure["authenticator"], figure["attack"])
    accepted = (ber.round(9) <= figure["epsilon"]).mean()
    figures = {
        "ber": ber.mean(),
        "ber_std": ber.std(),
        "accepted": accepted,
        "rejected": 1 - accepted,
    }
    return figures[figure["metric"]]

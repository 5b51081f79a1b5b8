"""The table of authenticators, and the settings of each."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cdplab.config.spec import Name, Spec
from cdplab.config.training import Count, TrainingSpec, Width


class Authenticator(Spec):
    """An authenticator lives in `module`, which has `score` and, if it learns, `fit`."""

    module: ClassVar[str]
    reads_template: ClassVar[bool] = True

    fixed_threshold: float | None = None
    """Accepts scores from this value up, instead of a threshold set by `miss_rate`."""


class SupervisedAuthenticator(Authenticator):
    """An authenticator that learns from originals and fakes."""

    attacks: list[Name] | None = Field(default=None, min_length=1)
    """The attacks whose fakes it learns from; `null` means all of them."""
    setup: Literal["same_printer", "each_fake_printer", "all_fake_printers", "all_printers"] = (
        "all_fake_printers"
    )
    """One model for each printer, with fakes reprinted on that printer; for each pair of printer
    and fake printer; for each printer, with all fake printers; or one model for everything. The
    last three are setups 1, 2 and 3 of Pulfer et al. 2022."""


class BerSpec(Authenticator):
    """Minus the share of symbols read wrongly after a threshold and a majority vote."""

    module = "cdplab.authenticators.ber"
    method: Literal["ber"] = "ber"
    level: Annotated[int, Field(ge=0, le=254)] | None = None
    """The lightest grey, of 255, that counts as ink; `null` uses Otsu's method."""


class CorrelationSpec(Authenticator):
    """Pearson correlation between the probe's pixels and the template."""

    module = "cdplab.authenticators.correlation"
    method: Literal["correlation"] = "correlation"


class BrightnessSpec(Authenticator):
    """Mean grey alone: a control that shows how much of a result is a shortcut."""

    module = "cdplab.authenticators.brightness"
    reads_template = False
    method: Literal["brightness"] = "brightness"


class NeymanPearsonSpec(SupervisedAuthenticator):
    """The log-likelihood ratio of original to fake, taking symbols as independent."""

    module = "cdplab.authenticators.neyman_pearson"
    method: Literal["neyman_pearson"] = "neyman_pearson"
    levels: Literal["grey", "binary"] = "grey"
    """Tests each symbol's mean grey, or only the colour that it is read as."""


class ResNet18Spec(SupervisedAuthenticator, TrainingSpec):
    """ResNet18 on the template and the probe as two channels (Pulfer et al. 2022)."""

    module = "cdplab.authenticators.resnet18"
    method: Literal["resnet18"] = "resnet18"
    width: Width = 64
    """Channels of the first stage; 64 is the published network."""
    crop_symbols: Annotated[int, Field(ge=8, le=1024)] | None = 32
    """Side of a training crop; `null` trains on whole codes. Larger probes are scored in tiles."""
    augment_gamma: bool = True
    """Adds a random gamma of 0.4 to 1.3 to the flips and rotations of each tuple."""
    score: Literal["logit", "probability"] = "logit"
    """The scale of the score. Probabilities crowd together near 0 and 1."""
    batch_size: Count = 8
    """Tuples in a batch: a template with all its originals and fakes."""
    steps_per_epoch: Count | None = 50


AuthenticatorSpec = Annotated[
    BerSpec | CorrelationSpec | BrightnessSpec | NeymanPearsonSpec | ResNet18Spec,
    Field(discriminator="method"),
]

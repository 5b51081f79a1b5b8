"""The table of attacks, and the settings of each."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cdplab.config.spec import Spec
from cdplab.config.training import Count, LearningRate, TrainingSpec, Width


class Attack(Spec):
    """An attack lives in `module`, which has `estimate` and, if it learns, `fit`."""

    module: ClassVar[str]

    scanner: str | None = None
    """The scanner that this attack uses, if not `attacker_scanner`."""


class LearningAttack(Attack):
    """An attack that learns from the attacker's own templates and their prints."""

    training_codes: Count | None = None
    """Pairs to learn from; `null` takes all of the `attacker` split that validation leaves."""


class NeuralAttack(LearningAttack, TrainingSpec):
    validation_codes: Count = 2
    """Pairs held back from the end of the `attacker` split, to choose the best epoch."""


class Thresholding(Attack):
    module = "cdplab.attacks.threshold"

    enhance: Literal["none", "equalise", "sharpen"] = "none"
    """What is done to the scan first."""


class ThresholdSpec(Thresholding):
    """A fixed threshold on each pixel, then a majority vote in each symbol."""

    method: Literal["threshold"] = "threshold"
    level: int = Field(default=127, ge=0, le=254)
    """The lightest grey, of 255, that counts as ink."""


class OtsuSpec(Thresholding):
    """Otsu's threshold for each scan, then a majority vote in each symbol."""

    method: Literal["otsu"] = "otsu"


class CopierSpec(Attack):
    """Plain duplication: the scan is halftoned on a grid of dots that ignores the code's own."""

    module = "cdplab.attacks.copier"
    method: Literal["copier"] = "copier"
    halftone: Literal["threshold", "error_diffusion"] = "threshold"
    """A copier's text mode, or its photo mode."""


class InverseSpec(LearningAttack):
    """Fits a linear model of the channel, and undoes it with a Wiener filter."""

    module = "cdplab.attacks.inverse"
    method: Literal["inverse"] = "inverse"
    training_codes: Count | None = 5


class MaximumLikelihoodSpec(LearningAttack):
    """Reads each symbol as the colour under which its mean grey is the more likely."""

    module = "cdplab.attacks.maximum_likelihood"
    method: Literal["maximum_likelihood"] = "maximum_likelihood"


class LdaSpec(LearningAttack):
    """A classical classifier on features of each symbol (Diong et al. 2012)."""

    module = "cdplab.attacks.lda"
    method: Literal["lda"] = "lda"
    features: Literal["f1", "f2", "f3", "f4", "f5"] = "f3"
    """F1: the symbol's pixels. F2: those of its 3x3 neighbourhood. F3: four moments of each of
    those nine cells. F4: PCA of F2. F5: PLS of F2."""
    components: Count = 100
    """The most components that F4 and F5 keep."""
    classifier: Literal["lda", "qda", "svm", "naive_bayes"] = "lda"
    """What decides from the features."""
    training_codes: Count | None = 5


class SaeSpec(NeuralAttack):
    """The selectional auto-encoder (Calvo-Zaragoza and Gallego 2019)."""

    module = "cdplab.attacks.sae"
    method: Literal["sae"] = "sae"
    width: Width = 64
    """Filters in each layer; 64 is the published network."""
    patch_px: int = Field(default=128, ge=64, le=1024, multiple_of=32)
    """Side of a training patch."""
    patches: Literal["random", "grid", "grid_13_fold"] = "random"
    """Patches cut anywhere on the symbol grid; or side by side; or side by side from each scan
    and from the quarters of its three rotations (Yadav et al. 2019)."""
    loss: Literal["cross_entropy", "f_measure"] = "cross_entropy"
    """The loss over pixels."""
    initial_weights: str | None = None
    """A model file of an SAE of this width to start from."""
    learning_rate: LearningRate = 1e-2
    batch_size: Count = 8


class CompactSpec(NeuralAttack):
    """A small network that works on the symbol grid rather than on pixels."""

    module = "cdplab.attacks.compact"
    method: Literal["compact"] = "compact"
    width: Width = 32
    """Channels in each layer."""
    crop_symbols: int = Field(default=24, ge=8, le=1024)
    """Side of a training crop."""
    learning_rate: LearningRate = 1e-2


AttackSpec = Annotated[
    ThresholdSpec
    | OtsuSpec
    | CopierSpec
    | InverseSpec
    | MaximumLikelihoodSpec
    | LdaSpec
    | SaeSpec
    | CompactSpec,
    Field(discriminator="method"),
]

"""The table of attacks, and the settings of each."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cdplab.config.spec import Devices, Name, Spec
from cdplab.config.training import Count, CropSide, LearningRate, TrainingSpec, Width


class Forgery(Spec):
    """Any way of making fakes. Its code is in `module`."""

    module: ClassVar[str]

    fake_printers: Devices | None = None
    """The printers that reprint for this attack, if not the experiment's `fake_printers`."""


class Attack(Forgery):
    """Estimates the template from scans. Its module has `estimate` and, if it learns, `fit`."""

    scanner: str | None = None
    """The scanner that this attack uses, if not `attacker_scanner`."""
    prints: int = Field(default=1, ge=1, le=32)
    """Prints of each code whose scans it averages, in training too."""

    @property
    def can_swap_roles(self) -> bool:
        """Whether its estimate, made from one print, can stand in the place of a template."""
        return self.prints == 1


class LearningAttack(Attack):
    """An attack that learns from the attacker's own templates and their prints."""

    training_codes: Count | None = None
    """Pairs to learn from; `null` takes all of the `attacker` split that validation leaves."""
    training_printers: Devices | None = None
    """For an attacker without the defender's printer: it learns on the first of these that isn't
    that printer."""


class NeuralAttack(LearningAttack, TrainingSpec):
    validation_codes: Count = 2
    """Pairs held back from the end of the `attacker` split, to choose the best epoch."""
    augment: bool = False
    """Mirrors and transposes patches at random. Turn it off for devices whose axes differ much."""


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

    @property
    def can_swap_roles(self) -> bool:
        return False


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


class UNetSpec(NeuralAttack):
    """The U-Net of Chaban et al. (2021), by default with their recipe."""

    module = "cdplab.attacks.unet"
    method: Literal["unet"] = "unet"
    width: Width = 64
    """Filters of the first level; 64 is the published network."""
    patch_px: int = Field(default=256, ge=32, le=1024, multiple_of=16)
    """Side of a training patch."""
    optimiser: Literal["adamw", "adam", "sgd"] = "adam"
    learning_rate: LearningRate = 1e-4
    schedule: Literal["one_cycle", "constant"] = "constant"
    batch_size: Count = 8


class CompactSpec(NeuralAttack):
    """A small network that works on the symbol grid rather than on pixels."""

    module = "cdplab.attacks.compact"
    method: Literal["compact"] = "compact"
    width: Width = 32
    """Channels in each layer."""
    crop_symbols: CropSide = 24
    """Side of a training crop."""
    learning_rate: LearningRate = 1e-2
    conditioned: bool = True
    """Lets what it sees of the whole scan, such as its position and ink, adjust each reading."""
    steps_per_epoch: Count | None = 200
    augment: bool = True


class Reprint(Forgery):
    """Starts from another attack's estimate, and tunes how it is reprinted."""

    threat: ClassVar[str | None] = None
    """Its threat model, if not that of its estimator."""

    estimator: Name = "compact"
    """The attack that it builds on, whose scanner, prints and training pairs it shares."""


class TunedReprint(Reprint):
    """Reprints the estimate as it is, and learns settings for the printer."""


class MatchedSpec(TunedReprint):
    """Sets the reprinter's dot gain and ink so that fakes are as dark as originals."""

    module = "cdplab.attacks.matched"
    method: Literal["matched"] = "matched"


class NeuralReprint(Reprint, TrainingSpec):
    """Chooses each dot of the reprint. The estimator has to be a `compact` one."""

    width: Width = 32
    """Channels in each layer."""
    crop_symbols: CropSide = 16
    """Side of a training crop."""
    learning_rate: LearningRate = 1e-2
    epochs: Count = 5
    batch_size: Count = 8


class ImitationSpec(NeuralReprint):
    """Imitates the look of the very original that it scanned. Give it finer `fake_printers`."""

    module = "cdplab.attacks.imitation"
    method: Literal["imitation"] = "imitation"


class DetectorAwareSpec(NeuralReprint):
    """Optimises the reprint through the channel, against a copy of a detector."""

    module = "cdplab.attacks.detector_aware"
    threat = "adaptive"
    method: Literal["detector_aware"] = "detector_aware"
    target: Name = "correlation"
    """The authenticator that it has a copy of: a `correlation`, `synthetic_reference`, `mismatch`
    or `resnet18`."""


AttackSpec = Annotated[
    ThresholdSpec
    | OtsuSpec
    | CopierSpec
    | InverseSpec
    | MaximumLikelihoodSpec
    | LdaSpec
    | SaeSpec
    | UNetSpec
    | CompactSpec
    | MatchedSpec
    | ImitationSpec
    | DetectorAwareSpec,
    Field(discriminator="method"),
]

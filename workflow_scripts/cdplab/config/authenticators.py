"""The table of authenticators, and the settings of each."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from cdplab.config.spec import Fraction, Name, Spec
from cdplab.config.training import Count, CropSide, LearningRate, TrainingSpec, Width

# Swapped roles track true fakes for most defences at a BER of 11%, and no longer at 18%.
GOOD_ESTIMATES = 0.15


class Authenticator(Spec):
    """An authenticator lives in `module`, which has `score` and, if it learns, `fit`."""

    module: ClassVar[str]
    reads_template: ClassVar[bool] = True
    knows_the_print: ClassVar[bool] = False
    differentiable: ClassVar[bool] = False
    draws_map: ClassVar[bool] = False
    swapped_tracks_below: ClassVar[float] = 0
    """The BER of estimates below which swapped roles give it the error rates that true fakes do.
    experiments/swapped-roles.yaml measures that."""

    fixed_threshold: float | None = None
    """Accepts scores from this value up, instead of a threshold set by `miss_rate`."""

    @property
    def can_swap_roles(self) -> bool:
        """Whether the template decides its score, so that a wrong one can show."""
        return self.reads_template and not self.knows_the_print

    def as_computed(self) -> Self:
        """Without the settings that change neither a model nor a score."""
        idle = {"fixed_threshold", "replicates"} & type(self).model_fields.keys()
        return self.model_copy(update=dict.fromkeys(idle))


class LearningAuthenticator(Authenticator):
    """An authenticator that learns, with a model for each printer, from its originals."""

    replicates: Count | None = None
    """Runs it in this many of the experiment's replicates only; `null` means all."""


class SupervisedAuthenticator(LearningAuthenticator):
    """An authenticator that learns from originals and fakes."""

    attacks: list[Name] | None = Field(default=None, min_length=1)
    """The attacks whose fakes it learns from; `null` means all but the adaptive ones."""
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
    differentiable = True
    method: Literal["correlation"] = "correlation"


class SsimSpec(Authenticator):
    """Structural similarity of the probe's pixels and the template, in windows of 7 pixels."""

    module = "cdplab.authenticators.ssim"
    method: Literal["ssim"] = "ssim"


class JaccardSpec(Authenticator):
    """The Jaccard index of the template's ink and the ink that Otsu's method reads."""

    module = "cdplab.authenticators.jaccard"
    method: Literal["jaccard"] = "jaccard"


class BrightnessSpec(Authenticator):
    """Mean grey alone: a control that shows how much of a result is a shortcut."""

    module = "cdplab.authenticators.brightness"
    reads_template = False
    method: Literal["brightness"] = "brightness"


class NeymanPearsonSpec(SupervisedAuthenticator):
    """The log-likelihood ratio of original to fake, taking symbols as independent."""

    module = "cdplab.authenticators.neyman_pearson"
    swapped_tracks_below = GOOD_ESTIMATES
    method: Literal["neyman_pearson"] = "neyman_pearson"
    levels: Literal["grey", "binary"] = "grey"
    """Tests each symbol's mean grey, or only the colour that it is read as."""


class ResNet18Spec(SupervisedAuthenticator, TrainingSpec):
    """ResNet18 on the template and the probe as two channels (Pulfer et al. 2022)."""

    module = "cdplab.authenticators.resnet18"
    differentiable = True
    method: Literal["resnet18"] = "resnet18"
    width: Width = 64
    """Channels of the first stage; 64 is the published network."""
    crop_symbols: CropSide | None = 32
    """Side of a training crop; `null` trains on whole codes. Larger probes are scored in tiles."""
    augment_gamma: bool = True
    """Adds a random gamma of 0.4 to 1.3 to the flips and rotations of each tuple."""
    score: Literal["logit", "probability"] = "logit"
    """The scale of the score. Probabilities crowd together near 0 and 1."""
    batch_size: Count = 8
    """Tuples in a batch: a template with all its originals and fakes."""
    steps_per_epoch: Count | None = 50


class Svm(LearningAuthenticator):
    module = "cdplab.authenticators.svm"
    swapped_tracks_below = GOOD_ESTIMATES

    gamma: float = Field(default=0.3, gt=0)
    """Sharpness of the Gaussian kernel, on standardised similarities."""


class OneClassSvmSpec(Svm):
    """An SVM around the originals' Hamming, SSIM, Jaccard and correlation (Chaban et al. 2021)."""

    method: Literal["one_class_svm"] = "one_class_svm"
    nu: Fraction = 0.01
    """The share of training originals that may lie outside."""


class TwoClassSvmSpec(Svm, SupervisedAuthenticator):
    """An SVM between originals and fakes, on the same four similarities."""

    method: Literal["two_class_svm"] = "two_class_svm"
    c: float = Field(default=10.0, gt=0)
    """The cost of a training error."""


class CodebookSpec(LearningAuthenticator):
    """Weighs each misread symbol by how reliable its 3x3 pattern is (Tutt et al. 2022)."""

    module = "cdplab.authenticators.codebook"
    swapped_tracks_below = GOOD_ESTIMATES
    method: Literal["codebook"] = "codebook"
    score: Literal["likelihood", "masked"] = "likelihood"
    """The log-likelihood of the errors, or minus their rate over reliable patterns."""
    mask_below: Fraction = 0.02
    """The flip rate up to which a pattern is reliable. The paper has 0.01."""
    binarise: Literal["ink_share", "otsu"] = "ink_share"
    """Reads as ink the darkest symbols, as many as the template has, or uses Otsu's method."""


class SymbolGridAuthenticator(LearningAuthenticator, TrainingSpec):
    differentiable = True

    width: Width = 32
    """Channels in each layer."""
    crop_symbols: CropSide = 24
    """Side of a training crop."""
    learning_rate: LearningRate = 1e-2
    epochs: Count = 6
    steps_per_epoch: Count | None = 250


class SyntheticReferenceSpec(SymbolGridAuthenticator):
    """Compares the probe with the scan that a network predicts from the template."""

    module = "cdplab.authenticators.synthetic_reference"
    swapped_tracks_below = GOOD_ESTIMATES
    method: Literal["synthetic_reference"] = "synthetic_reference"
    comparison: Literal["adapted", "correlation"] = "adapted"
    """Fits the prediction to the probe's tone, position and focus, and weighs the symbols that
    stay furthest off; or simply correlates the two."""


class MismatchSpec(SymbolGridAuthenticator):
    """Finds symbols that weren't printed from the template, having learnt from originals alone."""

    module = "cdplab.authenticators.mismatch"
    draws_map = True
    swapped_tracks_below = 0.35
    method: Literal["mismatch"] = "mismatch"
    flip_rate: Fraction = 0.05
    """The share of a template's symbols that training flips."""
    expected_error_rate: Fraction = 0.02
    """The share of wrong symbols that the score expects of a fake."""


class EnrolledPrintSpec(Authenticator):
    """Compares the chance flaws of the probe with those in the factory's scan of the same item."""

    module = "cdplab.authenticators.enrolled_print"
    knows_the_print = True
    method: Literal["enrolled_print"] = "enrolled_print"
    scanner: str | None = None
    """The factory's scanner; `null` means one like the verifier's."""


AuthenticatorSpec = Annotated[
    BerSpec
    | CorrelationSpec
    | SsimSpec
    | JaccardSpec
    | BrightnessSpec
    | NeymanPearsonSpec
    | OneClassSvmSpec
    | TwoClassSvmSpec
    | CodebookSpec
    | SyntheticReferenceSpec
    | ResNet18Spec
    | MismatchSpec
    | EnrolledPrintSpec,
    Field(discriminator="method"),
]

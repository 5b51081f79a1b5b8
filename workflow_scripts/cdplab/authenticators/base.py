"""The classes that every authenticator derives from."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny

from cdplab.config.spec import Name
from cdplab.config.training import Count
from cdplab.deferred import images, np
from cdplab.errors import CdplabError
from cdplab.method import Method

if TYPE_CHECKING:
    from cdplab.images import Floats, Pairs, Patterns, Pixels
    from cdplab.learning.tensors import Scorer
    from cdplab.method_calls import Call

# Swapped roles track true fakes for most defences at a BER of 11%, and no longer at 18%.
GOOD_ESTIMATES = 0.15
# Without `validation`, one in this many training codes is held back.
VALIDATION_SHARE = 8


class Authenticator(Method):
    """Scores probes against their templates. Define `score` and, to learn, `fit`.

    `fit` may ask for `fakes`: a list with (templates, scans) for each kind. A caller can give just
    the scans of one kind, or a list or dict of such. It may also ask for `validation`: its other
    arguments again, for codes that it doesn't train on. `score` may ask for `enrolled`: the
    factory's scan of each item.
    """

    built_ins = "cdplab.authenticators"
    offers: ClassVar = {
        "fit": ("templates", "scans", "fakes", "validation"),
        "score": ("templates", "scans", "enrolled"),
        "score_with_features": ("templates", "scans", "enrolled"),
        "suspect_map": ("templates", "scans"),
    }
    reads_template: ClassVar[bool] = True
    """False for a control, which is no defence and isn't ranked."""
    swapped_tracks_below: ClassVar[float] = 0
    """The BER of estimates below which swapped roles give it the error rates that true fakes do.
    experiments/swapped-roles.yaml measures that. At 0, such rows are withdrawn."""

    fixed_threshold: float | None = None
    """Accepts scores from this value up, instead of a threshold set by `miss_rate`."""
    replicates: Count | None = None
    """Runs it in this many of the experiment's replicates only; `null` means all."""
    attacks: list[Name] | None = Field(default=None, min_length=1)
    """The attacks whose fakes it learns from; `null` means all but the adaptive ones."""
    setup: Literal["same_printer", "each_fake_printer", "all_fake_printers", "all_printers"] = (
        "all_fake_printers"
    )
    """One model for each printer, with fakes reprinted on that printer; for each pair of printer
    and fake printer; for each printer, with all fake printers; or one model for everything. The
    last three are setups 1, 2 and 3 of Pulfer et al. 2022."""
    scanner: str | None = None
    """The factory's scanner; `null` means one like the verifier's."""

    def fit(self, templates: Patterns, scans: Pixels, *args: Any, **kwargs: Any) -> Self:
        """Learns from the defender's templates and the scans of their originals."""
        return self

    def score(self, templates: Patterns, scans: Pixels, *args: Any, **kwargs: Any) -> Floats:
        """A finite number for each probe, higher for a genuine one, whatever else is in the set."""
        raise CdplabError(f"{type(self).__name__} has to define score(self, templates, scans).")

    def scorer(self) -> Scorer:
        """The score as a differentiable function, which makes it a target for adaptive attacks.

        It takes tensors (codes, 1, rows, columns): ink as 1 and 0, and scans from -1 to 1.
        """
        raise CdplabError(f"{type(self).__name__} has no differentiable score.")

    def suspect_map(self, templates: Patterns, scans: Pixels) -> Floats:
        """The probability that each symbol was printed wrongly, for the report to draw."""
        raise CdplabError(f"{type(self).__name__} doesn't say which symbols are wrong.")

    def score_with_features(
        self, templates: Patterns, scans: Pixels, enrolled: Pixels | None = None
    ) -> tuple[Floats, Floats | None]:
        """The scores and, for the report's PCA, any (probes, features) that it decided from."""
        return self.score(templates, scans, enrolled=enrolled), None

    @property
    def can_swap_roles(self) -> bool:
        """Whether the template decides its score, so that a wrong one can show."""
        return self.reads_template and not self.needs("enrolled")

    def as_computed(self) -> Self:
        """Without the settings that change neither a model nor a score."""
        return self.model_copy(update={"fixed_threshold": None, "replicates": None})

    @classmethod
    def _idle_settings(cls) -> Collection[str]:
        used = {"replicates": cls.learns(), "scanner": cls.needs("enrolled")}
        used |= dict.fromkeys(("attacks", "setup"), cls.needs("fakes"))
        return [name for name, is_used in used.items() if not is_used]

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        # Jobs call score_with_features, and a parent's would pass this class's `score` by.
        if "score" in vars(cls) and "score_with_features" not in vars(cls):
            cls.score_with_features = Authenticator.score_with_features  # type: ignore[method-assign]
        super().__pydantic_init_subclass__(**kwargs)

    def _checked_fit(
        self,
        fit: Call,
        templates: Any,
        scans: Any,
        fakes: Any = None,
        validation: Any = None,
        **given: Any,
    ) -> Self:
        training, held_back = _sources(fit, None, templates, scans, fakes), None
        if validation is not None and fit.asks_for("validation"):
            if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
                raise CdplabError(f"{fit}: validation is (templates, scans), with any fakes third.")
            held_back = _sources(fit, training[0], *validation)
        elif fit.asks_for("validation"):
            parts = [each.holding_back(len(each) // VALIDATION_SHARE) for each in training]
            training, held_back = map(list, zip(*parts, strict=True))
        if held_back:
            originals, *forged = (each.arrays for each in held_back)
            given["validation"] = (*originals, forged) if forged else originals
        given["fakes"] = [each.arrays for each in training[1:]]
        return self._fit_with(fit, training[0], **given)

    def _checked_score(self, score: Call, templates: Any, scans: Any, **given: Any) -> Any:
        if getattr(scans, "shape", ())[:1] == getattr(templates, "shape", ())[:1] == (0,):
            return np.empty(0)  # such as the fakes that passed, if none did
        count, scores = self._on_probes(score, templates, scans, **given)
        scores = _as_scores(score, scores, count)
        return float(scores[0]) if images.is_one(scans) else scores

    def _checked_score_with_features(self, score: Call, **given: Any) -> Any:
        count, (scores, features) = self._on_probes(score, **given)
        features = None if features is None else images.as_array(features)
        return _as_scores(score, scores, count), features

    def _checked_suspect_map(self, draw: Call, templates: Any, scans: Any, **given: Any) -> Any:
        maps = images.as_array(self._on_probes(draw, templates, scans, **given)[1])
        return maps[0] if images.is_one(scans) else maps

    def _on_probes(self, call: Call, templates: Any, scans: Any, **given: Any) -> tuple[int, Any]:
        """The number of probes, and what `call` makes of them."""
        self._check_fitted()
        probes = images.paired(templates, scans)
        self._note_resolution(probes.scans.px_per_symbol)
        if given.get("enrolled") is not None:
            given["enrolled"] = images.paired(templates, given["enrolled"]).scans.pixels
        return len(probes), call(*probes.arrays, **given)


def _sources(
    fit: Call, like: Pairs | None, templates: Any, scans: Any, fakes: Any = None
) -> list[Pairs]:
    """The originals, and then each kind of fake if it learns from those."""
    originals = images.paired(templates, scans, like=like)
    if not fit.asks_for("fakes"):
        return [originals]
    if fakes is None or (isinstance(fakes, list | Mapping) and not fakes):
        raise CdplabError(
            f"{type(fit.method).__name__} learns from fakes too: fit(templates, scans, fakes). Its "
            "validation, if you give one, has the same three parts."
        )
    if isinstance(fakes, Mapping):  # as a data set has them
        fakes = [(k.templates, k.scans) if hasattr(k, "scans") else k for k in fakes.values()]
    is_list = isinstance(fakes, list) and not all(map(images.is_one, fakes))
    kinds = [k if isinstance(k, tuple) else (templates, k) for k in (fakes if is_list else [fakes])]
    if any(len(kind) != 2 for kind in kinds):
        raise CdplabError(f"{fit}: a tuple of fakes is (templates, scans). Put kinds in a list.")
    return [originals, *(images.paired(*kind, like=originals) for kind in kinds)]


def _as_scores(score: Call, returned: Any, count: int) -> Floats:
    scores = images.as_array(returned)
    if scores.shape != (count,) or scores.dtype.kind not in "biuf":
        raise CdplabError(
            f"{score} has to return a number for each of the {count} probes. It returned "
            f"{scores.dtype} of shape {scores.shape}."
        )
    if faulty := np.sum(~np.isfinite(scores)):
        raise CdplabError(f"{score} gave {faulty} of {count} probes a score that isn't finite.")
    return scores.astype(np.float64)


AnyAuthenticator = Annotated[
    SerializeAsAny[Authenticator], BeforeValidator(lambda entry: Authenticator.named(entry))
]
"""A field that takes an entry of a config's `authenticators`."""
BuiltInAuthenticator = Annotated[
    SerializeAsAny[Authenticator],
    BeforeValidator(lambda entry: Authenticator.named(entry, only_built_in=True)),
]
"""The same for a stored file, which mustn't be able to name code to run."""

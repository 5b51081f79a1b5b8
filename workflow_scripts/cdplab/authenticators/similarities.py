"""The scores that learn nothing: plain similarities of probe and template, and a control."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from cdplab.authenticators.base import Authenticator
from cdplab.deferred import images, np

if TYPE_CHECKING:
    from cdplab.images import Floats, Patterns, Pixels
    from cdplab.learning.tensors import Scorer


class BER(Authenticator):
    """Minus the share of symbols read wrongly after a threshold and a majority vote."""

    level: Annotated[int, Field(ge=0, le=254)] | None = None
    """The lightest grey, of 255, that counts as ink; `null` uses Otsu's method."""

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        seen = images.binarise(images.paired(templates, scans).scans, self.level)
        return -images.bit_error_rates(seen, templates)


class Correlation(Authenticator):
    """Pearson correlation between the probe's pixels and the template."""

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        codes = zip(templates[:, None], scans[:, None], strict=True)
        return np.concatenate([pearson(-1.0 * ink, 1.0 * pixels) for ink, pixels in codes])

    def scorer(self) -> Scorer:
        return lambda ink, pixels: pearson(-ink[:, 0], pixels[:, 0])


class SSIM(Authenticator):
    """Structural similarity of the probe's pixels and the template, in windows of 7 pixels."""

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        from skimage.metrics import structural_similarity as similarity

        k = scans.shape[-1] // templates.shape[-1]
        whites = (images.enlarge(~ink, k).astype(np.float32) for ink in templates)
        codes = zip(whites, map(images.grey, scans), strict=True)
        return np.array([similarity(white, probe, data_range=1) for white, probe in codes])


class Jaccard(Authenticator):
    """The Jaccard index of the template's ink and the ink that Otsu's method reads."""

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        seen = images.binarise(images.paired(templates, scans).scans, None)
        both, either = ((seen & templates).sum((1, 2)), (seen | templates).sum((1, 2)))
        return both / np.maximum(either, 1)


class Brightness(Authenticator):
    """Mean grey alone: a control that shows how much of a result is a shortcut."""

    reads_template = False

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        return scans.mean(axis=(1, 2)) / np.iinfo(scans.dtype).max


def pearson(references: Any, probes: Any) -> Any:
    """Of each pair of images, in numpy or torch. Probes may be finer by a whole factor.

    An image of one colour correlates with nothing, and gives 0.
    """
    codes, rows, columns = references.shape
    k, image = probes.shape[-1] // columns, (1, 2)
    references, probes = (x - x.mean(axis=image, keepdims=True) for x in (references, probes))
    # The reference is constant over a cell, so the covariance needs only the cells' sums.
    cells = probes.reshape(codes, rows, k, -1).sum(axis=2).reshape(codes, rows, columns, k)
    covariance = (references * cells.sum(axis=3)).mean(axis=image) / k**2
    variances = (references**2).mean(axis=image) * (probes**2).mean(axis=image)
    return covariance / (variances + 1e-20) ** 0.5

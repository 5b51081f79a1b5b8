"""An attack and an authenticator that share one linear model. Writes own_methods.png.

own_methods.yaml puts the same two classes into an experiment.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

import cdplab as cdp


def neighbourhoods(images, radius):
    """For each symbol, the values around it and a constant: (codes, rows, columns, features)."""
    padded = np.pad(images, [(0, 0), (radius, radius), (radius, radius)], mode="edge")
    windows = sliding_window_view(padded, (2 * radius + 1,) * 2, axis=(1, 2))
    return np.concatenate([windows.reshape(*images.shape, -1), np.ones((*images.shape, 1))], -1)


def least_squares(features, targets):
    return np.linalg.lstsq(features.reshape(targets.size, -1), targets.ravel())[0]


class Deblur(cdp.Attack):
    """Predicts each symbol's colour from the greys around it."""

    radius: int = Field(default=2, ge=0, le=5)
    """How many symbols it looks in each direction."""

    def fit(self, templates, scans):
        self.weights = least_squares(self.features(scans), templates.astype(float))
        return self

    def estimate(self, scans):
        return self.features(scans) @ self.weights > 0.5

    def features(self, scans):
        return neighbourhoods(cdp.symbol_means(scans, self.px_per_symbol), self.radius)


class Residual(cdp.Authenticator):
    """Predicts each symbol's grey from the template, and marks down those that are far off."""

    radius: int = Field(default=2, ge=0, le=5)
    power: float = Field(default=4, gt=0)
    """A high power makes a few wrong symbols count for more than noise on all."""

    def fit(self, templates, scans):
        greys = cdp.symbol_means(scans, self.px_per_symbol)
        self.weights = least_squares(neighbourhoods(templates, self.radius), greys)
        return self

    def score(self, templates, scans):
        predicted = neighbourhoods(templates, self.radius) @ self.weights
        residuals = cdp.symbol_means(scans, self.px_per_symbol) - predicted
        residuals -= residuals.mean((1, 2), keepdims=True)  # prints differ in their ink
        return -(np.abs(residuals) ** self.power).mean((1, 2))


def main():
    import matplotlib.pyplot as plt

    cdp.testing.check_attack(Deblur())
    cdp.testing.check_authenticator(Residual())

    channel = cdp.Channel("indigo5500", "v850-2400")
    codes = cdp.random_codes(140, symbols=24, seed=0)
    scans = channel(codes, seed=1)
    estimates = Deblur().fit(codes[:20], scans[:20]).estimate(scans[40:])
    fakes = channel(estimates, seed=2)

    figure, (errors, curves) = plt.subplots(1, 2, figsize=(8.5, 4.3), layout="constrained")
    errors.hist(100 * cdp.bit_error_rates(estimates, codes[40:]), bins=15)
    errors.set(title="Deblur (simulated)", xlabel="Symbols estimated wrongly (%)", ylabel="Codes")
    for detector in (Residual(), cdp.authenticators.Correlation()):
        detector.fit(codes[20:40], scans[20:40])
        scores = detector.score(codes[40:], scans[40:]), detector.score(codes[40:], fakes)
        cdp.evaluate(*scores).plot_roc(curves, label=type(detector).__name__)
    curves.set_title("Against its fakes")
    figure.savefig("own_methods.png")


# An experiment imports this file, so it mustn't do any work by itself.
if __name__ == "__main__":
    main()

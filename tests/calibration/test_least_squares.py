"""The one least-squares loop, on problems whose answers are known."""

import numpy as np
import pytest

from cdplab.calibration.least_squares import Prior, Priors
from cdplab.studies.presets.fitting import Problem, Target, solve

PRIORS = Priors({f"toy.{name}": Prior(1, 0.5) for name in "abc"})


def products(values):
    return {
        "product": values["toy.a"] * values["toy.b"],
        "ratio": values["toy.a"] / values["toy.b"],
    }


def test_a_biased_sketch_still_leads_to_the_measured_solution():
    def sketch(values):
        return {name: 1.2 * figure + 3 for name, figure in products(values).items()}

    targets = [Target("product", 1.0, 0.01), Target("ratio", 4.0, 0.01)]
    solution = solve(Problem("toy", targets, PRIORS, products, sketch, rounds=5))
    assert solution.values == pytest.approx({"toy.a": 2, "toy.b": 0.5, "toy.c": 1}, rel=0.01)
    assert solution.figures == products(solution.values)
    assert solution.widths_left["toy.a"] < 0.05
    assert solution.widths_left["toy.c"] == pytest.approx(1)


def test_a_linear_problem_gives_the_gaussian_posterior():
    def logarithm(values):
        return {"log": np.log(values["toy.a"])}

    # Prior 0 +- 0.5 and measurement 1 +- 0.5 meet half way, with half the variance.
    solution = solve(
        Problem("toy", [Target("log", 1, 0.5)], PRIORS, logarithm, logarithm, rounds=1)
    )
    assert np.log(solution.values["toy.a"]) == pytest.approx(0.5, abs=0.01)
    assert solution.widths_left["toy.a"] == pytest.approx(0.5**0.5, abs=0.01)


def test_a_setting_is_never_tried_above_its_highest():
    tried = []

    def identity(values):
        tried.append(values["toy.a"])
        return {"a": values["toy.a"]}

    priors = Priors({"toy.a": Prior(1, 0.5, highest=1.5)})
    solution = solve(Problem("toy", [Target("a", 3, 0.01)], priors, identity, identity, rounds=2))
    assert solution.values["toy.a"] == max(tried) == 1.5


def test_a_misleading_sketch_cannot_make_the_fit_worse():
    def backwards(values):
        return {name: -figure for name, figure in products(values).items()}

    solution = solve(
        Problem("toy", [Target("product", 2, 0.1)], PRIORS, products, backwards, rounds=2)
    )
    assert solution.values == {"toy.a": 1, "toy.b": 1, "toy.c": 1}

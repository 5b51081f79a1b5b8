"""The bit error rate after binarising, the verifier of Yadav et al. (2019)."""

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import BerSpec
from cdplab.data.binarise import binarise, bit_error_rates
from cdplab.images import Pairs
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def score(spec: BerSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    return Scored(-bit_error_rates(binarise(probes.scans, spec.level), probes.templates))

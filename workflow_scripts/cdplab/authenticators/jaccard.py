"""The Jaccard index of the ink in the template and in the binarised probe."""

import numpy as np

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import JaccardSpec
from cdplab.data.binarise import binarise
from cdplab.images import Pairs
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def score(spec: JaccardSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    seen, ink = binarise(probes.scans, None), probes.templates
    return Scored((seen & ink).sum(axis=(1, 2)) / np.maximum((seen | ink).sum(axis=(1, 2)), 1))

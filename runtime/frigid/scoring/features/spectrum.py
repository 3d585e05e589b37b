"""Features that compare a candidate's simulated spectrum with the measured one."""

import numpy as np

from frigid.scoring.evidence import Evidence
from frigid.scoring.features import Features

_LEAST_SHARE = 1e-3  # of the simulated intensity, below which a peak hardly counts as predicted


def spectrum_features(evidence: Evidence) -> Features:
    """
    - `similarity`: their cosine, weighted by m/z, since heavy fragments say more of a structure.
    - `explained`: the mean log of the share that the simulation gives to each measured peak.
    - `missing`: the share of the simulated intensity that was not measured.
    """
    share = evidence.expected / (evidence.expected.sum() or 1)
    found = evidence.found / (evidence.measured.intensity.sum() or 1)
    return {
        "similarity": evidence.cosine(mz_power=1),
        "explained": float(found @ np.log1p(share / _LEAST_SHARE)),
        "missing": float(share @ (found == 0)),
    }

"""The authors' outputs for small random checkpoints, which are kept beside the repository."""

import json

import pytest

from samples import ROOT

REFERENCE = ROOT.parent / "shared" / "reference"
FRIGID, SCALED_MIST = REFERENCE / "golden" / "frigid", REFERENCE / "golden" / "mist-2026-10"
ICEBERG = REFERENCE / "golden" / "iceberg"

needs_golden = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="the authors' golden data is not in ../shared/reference"
)


def read(path):
    return json.loads(path.read_text())


def published_tokens():
    ids = read(REFERENCE / "tokenizer.json")["model"]["vocab"]
    return sorted(ids, key=ids.get)

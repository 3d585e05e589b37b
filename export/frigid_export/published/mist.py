"""The authors' MIST: the ScaledMIST of October 2026, or the earlier bare state dict."""

from pathlib import Path

import torch
from msgspec.structs import replace

from frigid.bundle import checksum
from frigid.chemistry.molecules import FINGERPRINT_BITS
from frigid.errors import InputError
from frigid_export.published.tensors import PAPER, Weights, count, filled, rename
from frigid_export.published.unpickling import read_checkpoint, understanding
from frigid_training.networks.mist import Mist, MistConfig

_USUAL_THRESHOLD = 0.187
_THRESHOLDS = {  # as calibrated for mist_msg_aug.ckpt and mist_canopus_aug.ckpt, by their SHA-256
    "9f251d772f68315ba6fe2dc75a3b2e1ec477d3f41ffbeaf5143749157b67b177": 0.18791014701128006,
    "9fc6e6764938caff0033996ebc87b76b4e8e31d5a0368df42fa732c9f91f3195": 0.20425235480070114,
}
_EARLIER_PEAKS = 60
_UNUSED = r"instrument_embedder|^spectra_encoder\.1\."
_NAMES = {
    r"^(spectra_encoder\.\d|encoder|decoder)\.": "",
    "intermediate_layer": "embed_row",
    "pairwise_featurizer": "embed_pair",
    "input_layer": "0",
    r"\.layers\.0": ".3",
    "peak_attn_layers": "layers",
    r"self_attn\.": "",
    "out_proj": "out",
    "bias_u": "key_bias",
    "bias_v": "pair_bias",
    "linear1": "up",
    "linear2": "down",
    "norm1": "attention_norm",
    "norm2": "feed_norm",
    r"initial_predict\.0": "head",
    r"predict_bricks\.(\d)\.0": r"grow.\1",
    r"gate_bricks\.(\d)\.0": r"gate.\1",
}


def read_mist(path: Path) -> tuple[Mist, float]:
    """The network, and the probability from which a bit counts as on."""
    with understanding(path, "a MIST checkpoint"):
        stored, config = read_checkpoint(path), PAPER.mist.network
        if "ema_model" in stored:
            options = stored["config"]["model"]
            if options.get("embed_instrument") or options.get("set_pooling", "cls") != "cls":
                raise InputError(
                    "it embeds the instrument or pools peaks, as no published MIST does"
                )
            weights = stored["ema_model"]
            config = replace(config, neutral_losses=not options.get("no_diffs"))
        else:
            weights = stored.get("state_dict", stored)
            peaks = replace(config.peaks, max_peaks=_EARLIER_PEAKS, max_fragments=_EARLIER_PEAKS)
            config = replace(config, peaks=peaks, neutral_losses=True, pairs="all")
        network = as_mist(weights, config)
        if (bits := network.config.bits) != FINGERPRINT_BITS:
            raise InputError(f"it predicts {bits} bits, and denoisers read {FINGERPRINT_BITS}")
    return network, _THRESHOLDS.get(checksum(path), _USUAL_THRESHOLD)


def as_mist(theirs: Weights, config: MistConfig) -> Mist:
    """Takes its sizes from the tensors, and the rest from `config`."""
    weights = rename(theirs, _UNUSED, _NAMES)
    tables = [
        weights.pop(f"form_embedder_mod.{n}") for n in ("int_to_feat_matrix", "_extra_embeddings")
    ]
    ours = {"count_table": torch.cat(tables), "lexicon": torch.zeros(0)}
    for key, value in weights.items():
        if "in_proj_" in key:
            for name, third in zip(("query.", "key.", "value."), value.chunk(3), strict=True):
                ours[key.replace("in_proj_", name)] = third
        else:
            ours[key] = value[:, None] if key.endswith("_bias") else value
    (heads, size), stages = weights["layers.0.key_bias"].shape, count(ours, "grow.")
    config = replace(
        config,
        width=heads * size,
        heads=heads,
        layers=count(ours, "layers."),
        growth_stages=stages,
        bits=len(ours["head.weight"]) << stages,
    )
    return filled(Mist(config), ours)

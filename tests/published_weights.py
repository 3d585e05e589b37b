"""Loads the golden checkpoints, strictly, into our networks."""

import pickle
import re
from collections import OrderedDict
from types import SimpleNamespace

import torch
from msgspec.structs import replace

import golden
from frigid_training.networks.denoiser import Denoiser
from frigid_training.networks.iceberg import Iceberg, IcebergConfig
from frigid_training.networks.mist import Mist
from frigid_training.recipe import load_recipe

PAPER = load_recipe("paper")

MIST_NAMES = {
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
LAYER = r"bert\.encoder\.layer\.(\d+)\."
DENOISER_NAMES = {
    r"^formula_conditioner\.formula_encoder\.layer_norm": "conditioner.formula_norm",
    r"^fingerprint_conditioner\.fingerprint_encoder\.layer_norm": "conditioner.bit_norm",
    r"^\w+_conditioner\.\w+_encoder": "conditioner",
    "(count|bit)_embeddings": r"\1",
    "self_attention_layers": "bit_layers",
    rf"backbone\.{LAYER}cross_attention\.(key|value)": r"conditioner.\2.\1",
    rf"{LAYER}cross_attention": r"cross.\1",
    rf"{LAYER}bert_layer\.attention(\.self)?": r"attention.\1",
    rf"{LAYER}bert_layer\.intermediate\.dense": r"feed.\1.up",
    rf"{LAYER}bert_layer\.output\.dense": r"feed.\1.down",
    rf"{LAYER}bert_layer": r"feed.\1",
    r"output[._]dense": "out",
    r"output[._](LayerNorm|layer_norm)": "norm",
    r"bert\.embeddings\.word_embeddings": "token",
    r"bert\.embeddings\.LayerNorm": "input_norm",
    r"bert\.embeddings\.position_embeddings": "position",
    r"cls\.predictions\.transform\.dense": "transform",
    r"cls\.predictions\.transform\.LayerNorm": "output_norm",
    r"cls\.predictions\.bias": "output_bias",
}


def rename(weights, names):
    for old, new in names.items():
        weights = {re.sub(old, new, key): value for key, value in weights.items()}
    return weights


def load_mist(weights, **settings):
    unused = re.compile(r"instrument_embedder|^spectra_encoder\.1\.")
    weights = rename({k: v for k, v in weights.items() if not unused.search(k)}, MIST_NAMES)
    heads, size = weights["layers.0.key_bias"].shape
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
    network = Mist(
        replace(PAPER.mist.network, width=heads * size, heads=heads, layers=2, **settings)
    )
    network.load_state_dict(ours)
    return network.eval()


class Inert:
    def __init__(self, *_):
        pass

    def __setitem__(self, *_):
        pass

    def __setstate__(self, _):
        pass


class TensorsOnly(pickle.Unpickler):
    def find_class(self, module, name):
        if name == "_rebuild_tensor_v2":
            return torch._utils._rebuild_tensor_v2
        return OrderedDict if name == "OrderedDict" else Inert


def load_denoiser():
    reader = SimpleNamespace(__name__="tensors_only", Unpickler=TensorsOnly)
    stored = torch.load(golden.FRIGID / "denoiser.ckpt", pickle_module=reader, weights_only=False)
    aliases = re.compile(r"cross_attention_layers|predictions\.decoder")
    weights = {k: v for k, v in stored["state_dict"].items() if not aliases.search(k)}
    averaged = [key for key in weights if key.startswith("backbone.")]
    weights |= dict(zip(averaged, stored["ema"]["shadow_params"], strict=True))
    weights = rename(weights, DENOISER_NAMES)
    token_type = weights.pop("backbone.bert.embeddings.token_type_embeddings.weight")[0]
    weights["backbone.position.weight"] = weights["backbone.position.weight"] + token_type
    weights["conditioner.element.weight"] = sum(
        weights.pop(f"conditioner.{name}_embeddings.weight") for name in ("atom", "position")
    )
    config = replace(PAPER.denoiser.network, width=32, heads=4, layers=3, feed_forward=80)
    network = Denoiser(config, golden.published_tokens())
    network.load_state_dict(weights)
    return network.eval()


ICEBERG_NAMES = {
    r"^gnn\.input_project": "encoder.project",
    r"^gnn\.gnn\.model\.gru\.(\w+)_ih": r"encoder.input_gates.\1",
    r"^gnn\.gnn\.model\.gru\.(\w+)_hh": r"encoder.state_gates.\1",
    "^adduct_embedder": "encoder.adducts",
    r"^output_map\.output_layer": "head",
    r"^(output_map|intermediate_out)\.input_layer": "from_fragment",
    r"^intermediate_out\.output_layer": "mix",
    "^output_map": "value",
    "^isomer_attn_out": "attention",
    "^trans_layers": "layers",
    r"self_attn\.in_proj_": "qkv.",
    r"self_attn\.out_proj": "out",
    "linear1": "up",
    "linear2": "down",
    "norm1": "attention_norm",
    "norm2": "feed_norm",
}


def load_iceberg(pair):
    fixed = re.compile(r"^(root_module|broken_|collision_|instrument_|embedder|inten_buckets)")
    ours, sizes = {}, []
    for number, name, third in (1, "generator", "from_atom"), (2, "intensity", "from_mean"):
        stored = torch.load(
            golden.ICEBERG / f"iceberg_{pair}_model{number}.ckpt", weights_only=True
        )
        weights = {k: v for k, v in stored["state_dict"].items() if not fixed.search(k)}
        for part in ("weight", "bias"):
            by_order = [weights.pop(f"gnn.gnn.model.linears.{i}.{part}") for i in range(4)]
            weights[f"encoder.message.{part}"] = torch.cat(by_order[1:])
        weights = rename(weights, ICEBERG_NAMES)
        joined = weights["from_fragment.weight"]
        width = len(joined)
        weights[f"{third}.weight"] = joined[:, 2 * width : 3 * width]
        weights["from_fragment.weight"] = torch.cat(
            [joined[:, : 2 * width], joined[:, 3 * width :]], dim=1
        )
        ours |= {f"{name}.{key}": value for key, value in weights.items()}
        sizes.append(stored["hyper_parameters"])
    paper, (first, second) = PAPER.iceberg.network, sizes
    instruments = ("Orbitrap", "QTOF", "Unknown")[
        : len(stored["state_dict"]["instrument_embedder"])
    ]
    config = IcebergConfig(
        replace(paper.settings, instruments=instruments, walk_steps=first["pe_embed_k"]),
        replace(paper.generator, width=first["hidden_size"], steps=first["layers"]),
        replace(
            paper.intensity,
            width=second["hidden_size"],
            steps=second["gnn_layers"],
            layers=second["frag_set_layers"],
            feed_forward=4 * second["hidden_size"],
        ),
    )
    network = Iceberg(config)
    network.load_state_dict(ours)
    return network.eval()

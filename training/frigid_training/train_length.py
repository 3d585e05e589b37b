"""Fitting NGBoost to token counts."""

import numpy as np
from ngboost import NGBRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from frigid.networks.denoiser.length import LengthModel
from frigid_training.boosting import flatten
from frigid_training.data.corpus import Corpus
from frigid_training.recipe import LengthRecipe


def train_length(recipe: LengthRecipe, corpus: Corpus, seed: int) -> LengthModel:
    formulas, lengths, weight = (
        corpus.table[name].cpu().numpy() for name in ("formula", "length", "weight")
    )
    rows = np.random.default_rng(seed).choice(len(weight), recipe.examples, p=weight / weight.sum())
    learner = (
        DecisionTreeRegressor(max_depth=recipe.depth, min_samples_leaf=20, random_state=seed)
        if recipe.depth
        else Ridge()
    )
    model = NGBRegressor(
        Base=learner,
        n_estimators=recipe.stages,
        learning_rate=recipe.rate,
        random_state=seed,
        verbose=False,
    )
    return flatten(model.fit(formulas[rows], lengths[rows]), corpus.vocabulary.elements)

"""Fitting NGBoost to token counts, and flattening it for the runtime."""

from collections.abc import Sequence

import numpy as np
from ngboost import NGBRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from frigid.denoiser.length import LengthModel
from frigid_training.data.corpus import Corpus
from frigid_training.recipe import LengthRecipe


def train_length(recipe: LengthRecipe, corpus: Corpus, seed: int) -> LengthModel:
    shelves = corpus.shelves
    formulas = np.concatenate([shelf.formulas for shelf in shelves])
    lengths = np.concatenate([np.full(len(s.tokens), s.tokens.shape[1]) for s in shelves])
    weight = np.concatenate([shelf.weight for shelf in shelves])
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


def flatten(model: NGBRegressor, elements: Sequence[str]) -> LengthModel:
    intercept = np.array(model.init_params, dtype=np.float64)
    slope = np.zeros((len(elements), 2))
    roots: list[int] = []
    nodes: list[tuple[int, float, int, int, float]] = []
    for learners, scale, columns in zip(
        model.base_models, model.scalings, model.col_idxs, strict=True
    ):
        factor = -model.learning_rate * scale
        for parameter, learner in enumerate(learners):
            if isinstance(learner, Ridge):
                intercept[parameter] += factor * learner.intercept_
                slope[columns, parameter] += factor * learner.coef_
                continue
            tree, start = learner.tree_, len(nodes)
            roots.append(start)
            for i in range(tree.node_count):
                is_leaf = tree.children_left[i] < 0
                left, right = (i, i) if is_leaf else (tree.children_left[i], tree.children_right[i])
                feature = 0 if is_leaf else columns[tree.feature[i]]
                value = factor * tree.value[i, 0, 0]
                nodes.append((feature, tree.threshold[i], start + left, start + right, value))
    table = np.array(nodes).reshape(-1, 5)
    return LengthModel(
        elements=np.array(elements),
        intercept=intercept,
        slope=slope,
        roots=np.array(roots, dtype=np.int32).reshape(-1, 2),
        feature=table[:, 0].astype(np.int32),
        threshold=table[:, 1],
        children=table[:, 2:4].astype(np.int32),
        value=table[:, 4],
    )

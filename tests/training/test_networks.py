import pytest
import torch
from msgspec.structs import replace
from torch.testing import assert_close

from frigid.networks.denoiser.vocabulary import CLS, MASK, PAD, SEP, SPECIAL
from frigid_training.networks.denoiser import Denoiser
from frigid_training.recipe import load_recipe

TOKENS = torch.tensor([[CLS, 5, 6, 7, 9, 6, 8, SEP], [CLS, 6, 6, 9, 7, 5, 8, SEP]])


def random_denoiser(recipe, **changes):
    torch.manual_seed(0)
    config = replace(load_recipe(recipe).denoiser.network, layers=2, **changes)
    network = Denoiser(config, [*SPECIAL, "C{3}", "c1{0}", "(=O){0}", "O{1}", "(C{2}"]).eval()
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    formula = torch.randint(1, 5, (2, len(config.elements)))
    return network, (formula, torch.randint(4096, (2, 9)), torch.ones(2, 9, dtype=torch.int64))


@pytest.mark.parametrize("predicts_next", [False, True])
def test_one_training_pass_equals_a_pass_for_each_masked_suffix(predicts_next):
    network, conditions = random_denoiser("starter", predicts_next=predicts_next)
    at_once = network(TOKENS, *conditions).reshape(2, 6, -1)
    for first in range(1, 7):
        masked = TOKENS.clone()
        masked[:, first:-1] = MASK
        alone = network(masked, *conditions, torch.tensor([0, 8]) + first - int(predicts_next))
        assert_close(alone, at_once[:, first - 1], atol=1e-4, rtol=0)


@pytest.mark.parametrize("recipe", ["starter", "tiny"])
def test_a_mask_reads_the_tokens_on_its_right(recipe):
    network, conditions = random_denoiser(recipe)
    masked, wanted = TOKENS.index_fill(1, torch.tensor([2]), MASK), torch.tensor([2])
    swapped = masked[:, [0, 1, 2, 4, 3, 5, 6, 7]]  # The ledger's totals stay as they are.
    change = network(masked, *conditions, wanted) - network(swapped, *conditions, wanted)
    assert change.abs().max() > 1e-3


@pytest.mark.parametrize("recipe", ["starter", "tiny"])
def test_padding_and_neighbours_change_nothing(recipe):
    network, (formula, bits, levels) = random_denoiser(recipe)
    masked, wanted = TOKENS.index_fill(1, torch.tensor([2, 5]), MASK), torch.tensor([2, 5])
    alone = network(masked[:1], formula[:1], bits[:1], levels[:1], wanted)
    pad = torch.nn.functional.pad
    padded = pad(masked, (0, 3), value=PAD), formula, pad(bits, (0, 4)), pad(levels, (0, 4))
    assert_close(network(*padded, wanted), alone, atol=1e-4, rtol=0)

import pytest
from hypothesis import settings

from frigid import Elucidator, Spectrum
from samples import PARACETAMOL, write_training_data

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """The tests leave the user's own engines and indexes alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRIGID_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def starter():
    with Elucidator(backend="cpu", processes=False) as model:
        yield model


@pytest.fixture
def paracetamol():
    return Spectrum(**PARACETAMOL)


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    return write_training_data(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def tiny_checkpoints(tiny_data, tmp_path_factory):
    from frigid_training.__main__ import main

    folder = tmp_path_factory.mktemp("checkpoints")
    assert main(["tiny", "--data", str(tiny_data), "-o", str(folder)]) == 0
    return folder


@pytest.fixture(scope="session")
def tiny_bundle(tiny_checkpoints, tmp_path_factory):
    from frigid_export.__main__ import main

    folder = tmp_path_factory.mktemp("export") / "bundle"
    assert main([str(tiny_checkpoints), "-o", str(folder)]) == 0
    return folder

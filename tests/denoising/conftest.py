import numpy as np
import pytest

from auricle import Denoiser


@pytest.fixture(scope="session", params=[False, True], ids=["offline", "causal"])
def denoiser(request):
    return Denoiser(causal=request.param)


@pytest.fixture(scope="session")
def clean(a):
    return a[0][:100_003]


@pytest.fixture(scope="session")
def noisy(clean):
    """White noise 5 dB below the speech."""
    noise = np.random.default_rng(0).standard_normal(len(clean), np.float32)
    return clean + 0.56 * clean.std() * noise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from coalhmm import InputError, xsmc_marginal
from tests.xsmc.plain import CONSTANT, EPOCHS, MIXTURE, WINDOW, random_case


def marginal_of(case, window):
    prior = MIXTURE if case.prior is MIXTURE else None
    return xsmc_marginal(case.cohort(), (0, 1), case.centres[window], window=WINDOW, prior=prior)


@pytest.mark.parametrize("window", [0, 17, 39])
@pytest.mark.parametrize("prior", [CONSTANT, EPOCHS, MIXTURE])
def test_density_and_mixture_equal_fine_grid(prior, window):
    case = random_case(1, 40, prior=prior, uneven=True)
    x, _, forward, posterior = case.on_grid()
    width = random_case(1, 1, prior=prior, theta=0).on_grid()[2][0, 0] / np.exp(case.log_prior(x).clip(-700))
    marginal = marginal_of(case, window)
    assert_allclose(marginal.density(x) * width, posterior[window, 0], rtol=1e-6, atol=1e-15)

    rows = marginal.forward_mixture(tolerance=0)
    gamma = stats.gamma(rows["shape"].values, scale=1 / rows.rate.values)
    share = np.maximum(gamma.cdf(rows.high) - gamma.cdf(rows.low), gamma.sf(rows.low) - gamma.sf(rows.high))
    inside = (x[:, None] >= rows.low.values) & (x[:, None] < rows.high.values)
    assert_allclose(
        (gamma.pdf(x[:, None]) * inside) @ (rows.weight / share) * width, forward[window, 0], atol=1e-10
    )


@pytest.mark.parametrize("tolerance", [1e-3, 1e-9])
def test_pruning_drops_no_more_than_its_tolerance(tolerance):
    marginal = marginal_of(random_case(2, 6000, theta=0.1, rho=0.1), 5990)
    whole, pruned = marginal.forward_mixture(0), marginal.forward_mixture(tolerance)
    assert_allclose(whole.weight.sum(), 1, atol=1e-10)
    assert len(pruned) < len(whole) / 2
    assert 0 < whole.weight.sum() - pruned.weight.sum() < tolerance


def test_position_outside_the_data_is_refused():
    with pytest.raises(InputError, match="outside"):
        xsmc_marginal(random_case(0, 5).cohort(), (0, 1), 1e9)

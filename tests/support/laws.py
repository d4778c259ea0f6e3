"""Pairs of named distributions that defeat blind quadrature."""

from scipy import stats


def mixture(*parts):
    """From (weight, mean, standard deviation) for each normal component."""
    normals = [stats.Normal(mu=mean, sigma=sd) for _, mean, sd in parts]
    return stats.Mixture(normals, weights=[weight for weight, _, _ in parts])


PAIRS = {
    "normals": (stats.norm(), stats.norm(1, 2)),
    "many humps": (stats.norm(0, 2), mixture(*((0.2, mean, 0.2) for mean in range(-4, 5, 2)))),
    "narrow bump": (stats.norm(), mixture((0.9, 0, 1), (0.1, 300, 1e-4))),
    "exponential, uniform": (stats.expon(), stats.uniform(0.3, 2)),
    "t, normal": (stats.t(3), stats.norm()),
    "log-normals": (stats.lognorm(1), stats.lognorm(2)),
    "infinite ends": (stats.beta(0.5, 0.5), stats.beta(2, 3)),
    "scale 1e-6": (stats.expon(0, 1e-6), stats.norm(0, 1e-6)),
    "scale 1e6": (stats.laplace(0, 1e6), stats.logistic(0, 1e6)),
    "far means": (stats.t(5), stats.expon(1e6)),
    "Poissons": (stats.poisson(3), stats.poisson(30)),
    "Poisson, normal": (stats.poisson(3), stats.norm(3, 2)),
}

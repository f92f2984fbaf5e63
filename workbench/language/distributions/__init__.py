"""The table of distributions."""

from workbench.language.distributions import counts, joint, positive, real

DISTRIBUTIONS = {
    distribution.name: distribution
    for module in (real, positive, counts, joint)
    for distribution in module.DISTRIBUTIONS
}

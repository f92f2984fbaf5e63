"""The coin as a plain PyMC script: sample, summarise and save."""

import arviz as az
import pymc as pm

if __name__ == "__main__":
    with pm.Model():
        pm.Binomial("heads", 20, pm.Beta("p", 2, 2), observed=14)
        tree = pm.sample(1000, chains=4, cores=1, random_seed=1, nuts_sampler="pymc", progressbar=False)
    print(az.summary(tree))
    tree.to_netcdf("coin.nc", engine="h5netcdf")

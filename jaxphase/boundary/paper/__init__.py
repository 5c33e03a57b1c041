"""MP-TCGPR, the published method: a tree of MAP thresholds with a Gaussian process in each leaf."""

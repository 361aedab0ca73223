"""A small language for Markov chains and Bayesian networks."""

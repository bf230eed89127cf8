"""Fitting the parts of a recipe that are learned in closed form, such as a whitening."""

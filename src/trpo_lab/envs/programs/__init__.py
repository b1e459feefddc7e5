"""The dynamics of environments, each written for many copies at once."""

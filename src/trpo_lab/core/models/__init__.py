"""Policies, critics, and the networks and distributions that they are made of."""

"""Environments behind one batched interface: small built-in tasks, fast MuJoCo and any Gymnasium id."""

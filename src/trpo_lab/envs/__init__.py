"""Environments behind one batched interface: tensor programs, fast MuJoCo and any Gymnasium id."""

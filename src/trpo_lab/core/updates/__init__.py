"""The updates. Each is a function of a `Problem` and the settings it declares, giving a `Proposal`."""

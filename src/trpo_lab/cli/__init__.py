"""The commands. With the plugins, the only code that knows Hydra."""

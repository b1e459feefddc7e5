"""Run folders, identity, provenance, and the only code that knows MLflow."""

"""A study's declaration, and the verdicts, tables and figures of its claims."""

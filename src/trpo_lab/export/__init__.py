"""A result as a folder that stands alone, and the check of one."""

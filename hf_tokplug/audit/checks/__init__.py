"""The checks. Each is a function from a `Subject` to its findings, and is listed in `CHECKS` of audit.py."""

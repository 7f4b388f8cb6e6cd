"""Our hooks into other libraries. Importing a module sets its hook, which `hf_tokplug/__init__.py` does on demand."""

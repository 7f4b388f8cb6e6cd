"""Small next-character models that train in whole numbers, for `integer_probes.py` and `brainfuck.py`."""

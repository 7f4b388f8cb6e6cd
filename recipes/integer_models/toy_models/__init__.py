"""Small next-character models that train in whole numbers, for `collision_cost.py` and `brainfuck.py`."""

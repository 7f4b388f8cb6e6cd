"""Compiles the 32-bit models to brainfuck, and runs brainfuck, for `brainfuck.py`.

The kernels, each built on those before it: `assembler`, `control`, `arithmetic`, `vectors`, `tables`, `softmax`,
`printing`, `storage` and `quoting`. The models: `layout`, `network` and `programs`. `translation` and `runner` run any
program, and know nothing of the rest. `measurement` compares a whole run with the reference.
"""

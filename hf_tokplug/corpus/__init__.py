"""The one reader of corpora: for comparing, training, adapting, counting collisions, and the recipes.

`reader` takes what the user gives, and `finding` turns paths into files. `files` opens each one, `compression` and
`decoding` turn its bytes into text, and the parser that `formats` names yields its records.
"""

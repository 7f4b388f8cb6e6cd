# Lets other compiled modules call splitmix.py's function directly, without Python objects.

cdef unsigned long long mix_one(unsigned long long key, unsigned long long seed) noexcept

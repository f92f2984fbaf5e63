"""Which instruction sets this processor has. Built for the baseline alone."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define has(feature) __builtin_cpu_supports(feature)
    #else
    #define has(feature) 0
    #endif
    """
    bint AVX2 'has("avx2") && has("fma")'
    bint AVX512 'has("avx512f") && has("avx512dq") && has("avx512vl") && has("avx512bw")'


def supported_levels():
    """From the slowest to the fastest."""
    levels = ["baseline"]
    if AVX2:
        levels.append("avx2")
        if AVX512:
            levels.append("avx512")
    return levels

/* The vector types of GCC and Clang, as wide as the CPU level allows. Cython cannot spell the
   attributes, and would store the result of a comparison in an int. */
#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif

typedef double vec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef unsigned long long bits __attribute__((vector_size(8 * LANES)));

static const double LANE_NUMBERS[8] = {0, 1, 2, 3, 4, 5, 6, 7};

#define below(a, b) ((bits)((a) < (b)))
#define at_most(a, b) ((bits)((a) <= (b)))
#define same(a, b) ((bits)((a) == (b)))
#define differs(a, b) ((bits)((a) != (b)))
#define splat(x) ((double)(x) - (vec){0})

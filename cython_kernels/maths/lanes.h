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

static const long long LANE_MASKS[16] = {-1, -1, -1, -1, -1, -1, -1, -1};

#define below(a, b) ((bits)((a) < (b)))
#define at_most(a, b) ((bits)((a) <= (b)))
#define same(a, b) ((bits)((a) == (b)))
#define differs(a, b) ((bits)((a) != (b)))
#define splat(x) ((double)(x) - (vec){0})

/* What AVX2 does in one instruction, which the compiler would not find. */
#if LANES == 4
#define blend(mask, a, b) ((vec)__builtin_ia32_blendvpd256(b, a, (vec)(mask)))
#define larger(a, b) ((vec)__builtin_ia32_maxpd256(a, b))
#else
#define blend(mask, a, b) ((vec)(((mask) & (bits)(a)) | (~(mask) & (bits)(b))))
#define larger(a, b) blend(below(b, a), a, b)
#endif

#if LANES == 8
typedef long long signed_bits __attribute__((vector_size(64)));
#define any_lane(mask) (__builtin_ia32_cvtq2mask512((signed_bits)(mask)) != 0)
#elif LANES == 4
#define any_lane(mask) (__builtin_ia32_movmskpd256((vec)(mask)) != 0)
#else
#define any_lane(mask) (((mask)[0] | (mask)[1]) != 0)
#endif

// CUDA's math functions on the host. Each has the overloads that NVRTC gives it and no more, so a call that
// is ambiguous there is ambiguous here.

// The C library's functions, given the parameters and the arguments in terms of the real type T.
#define SJ_HOST_LIBM(Result, name, parameters, arguments)     \
  namespace sj_host_double {                                  \
  extern "C" Result name parameters;                          \
  }                                                           \
  namespace sj_host_float {                                   \
  extern "C" Result name##f parameters;                       \
  inline Result name parameters { return name##f arguments; } \
  }                                                           \
  SJ_HOST_EXPORT(name)

// Those that have one right result, which the compiler may find in its own way, and for a whole vector.
#define SJ_HOST_EXACT(name, parameters, arguments)                      \
  namespace sj_host_double {                                            \
  inline T name parameters { return __builtin_##name arguments; }       \
  }                                                                     \
  namespace sj_host_float {                                             \
  inline T name parameters { return __builtin_##name##f arguments; }    \
  inline T name##f parameters { return __builtin_##name##f arguments; } \
  }                                                                     \
  SJ_HOST_EXPORT(name)

// As on a GPU, a number wins over a NaN, and -0 is below 0. Equal values differ at most in their signs.
#define SJ_HOST_CHOICE(T, Bits, name, beats, signs)                                                     \
  inline T name(T x, T y) {                                                                             \
    const T tie = __builtin_bit_cast(T, __builtin_bit_cast(Bits, x) signs __builtin_bit_cast(Bits, y)); \
    const T other = x == y ? tie : x;                                                                   \
    return (y beats x) | (x != x) ? y : other;                                                          \
  }
#define SJ_HOST_EXTREME(name, beats, signs)             \
  SJ_HOST_CHOICE(double, long long, name, beats, signs) \
  SJ_HOST_CHOICE(float, int, name, beats, signs)        \
  SJ_HOST_CHOICE(float, int, name##f, beats, signs)

// The others, which are computed in double.
#define SJ_HOST_DERIVED(name, parameters, arguments, ...)                   \
  namespace sj_host_double {                                                \
  inline T name parameters { return __VA_ARGS__; }                          \
  }                                                                         \
  namespace sj_host_float {                                                 \
  inline T name parameters { return T(sj_host_double::name arguments); }    \
  inline T name##f parameters { return T(sj_host_double::name arguments); } \
  }                                                                         \
  SJ_HOST_EXPORT(name)

#define SJ_HOST_EXPORT(name)  \
  using sj_host_double::name; \
  using sj_host_float::name;  \
  using sj_host_float::name##f;

namespace sj_host_double {
using T = double;
constexpr T pi = 3.14159265358979323846;
constexpr T root_pi = 1.77245385090551602730;
constexpr T root_two = 1.41421356237309504880;
}  // namespace sj_host_double
namespace sj_host_float {
using T = float;
}

#define SJ_HOST_UNARY(name) SJ_HOST_LIBM(T, name, (T x), (x))
#define SJ_HOST_BINARY(name) SJ_HOST_LIBM(T, name, (T x, T y), (x, y))

// clang-format off
SJ_HOST_UNARY(sin)   SJ_HOST_UNARY(cos)    SJ_HOST_UNARY(tan)    SJ_HOST_UNARY(asin)   SJ_HOST_UNARY(acos)
SJ_HOST_UNARY(atan)  SJ_HOST_UNARY(sinh)   SJ_HOST_UNARY(cosh)   SJ_HOST_UNARY(tanh)   SJ_HOST_UNARY(asinh)
SJ_HOST_UNARY(acosh) SJ_HOST_UNARY(atanh)  SJ_HOST_UNARY(exp)    SJ_HOST_UNARY(exp2)   SJ_HOST_UNARY(exp10)
SJ_HOST_UNARY(expm1) SJ_HOST_UNARY(log)    SJ_HOST_UNARY(log2)   SJ_HOST_UNARY(log10)  SJ_HOST_UNARY(log1p)
SJ_HOST_UNARY(logb)  SJ_HOST_UNARY(cbrt)   SJ_HOST_UNARY(round)
SJ_HOST_UNARY(erf)   SJ_HOST_UNARY(erfc)   SJ_HOST_UNARY(lgamma) SJ_HOST_UNARY(tgamma) SJ_HOST_UNARY(j0)
SJ_HOST_UNARY(j1)    SJ_HOST_UNARY(y0)     SJ_HOST_UNARY(y1)

SJ_HOST_BINARY(pow)  SJ_HOST_BINARY(atan2) SJ_HOST_BINARY(hypot) SJ_HOST_BINARY(fmod)  SJ_HOST_BINARY(remainder)
SJ_HOST_BINARY(fdim) SJ_HOST_BINARY(nextafter)

SJ_HOST_EXACT(sqrt, (T x), (x))  SJ_HOST_EXACT(fabs, (T x), (x))  SJ_HOST_EXACT(floor, (T x), (x))
SJ_HOST_EXACT(ceil, (T x), (x))  SJ_HOST_EXACT(trunc, (T x), (x)) SJ_HOST_EXACT(rint, (T x), (x))
SJ_HOST_EXACT(nearbyint, (T x), (x)) SJ_HOST_EXACT(copysign, (T x, T y), (x, y))
SJ_HOST_EXACT(fma, (T x, T y, T z), (x, y, z))
SJ_HOST_EXTREME(fmin, <, |) SJ_HOST_EXTREME(fmax, >, &)

SJ_HOST_LIBM(T, ldexp, (T x, int n), (x, n))
SJ_HOST_LIBM(T, scalbn, (T x, int n), (x, n))
SJ_HOST_LIBM(T, scalbln, (T x, long n), (x, n))
SJ_HOST_LIBM(T, frexp, (T x, int* exponent), (x, exponent))
SJ_HOST_LIBM(T, modf, (T x, T* whole), (x, whole))
SJ_HOST_LIBM(T, remquo, (T x, T y, int* quotient), (x, y, quotient))
SJ_HOST_LIBM(T, jn, (int n, T x), (n, x))
SJ_HOST_LIBM(T, yn, (int n, T x), (n, x))
SJ_HOST_LIBM(void, sincos, (T x, T* sine, T* cosine), (x, sine, cosine))
SJ_HOST_LIBM(int, ilogb, (T x), (x))
SJ_HOST_LIBM(long, lrint, (T x), (x))
SJ_HOST_LIBM(long, lround, (T x), (x))
SJ_HOST_LIBM(long long, llrint, (T x), (x))
SJ_HOST_LIBM(long long, llround, (T x), (x))
    // clang-format on

    extern "C" double nan(const char*);
extern "C" float nanf(const char*);
inline float pow(float x, int n) { return powf(x, float(n)); }
inline double pow(double x, int n) { return pow(x, double(n)); }
inline float copysign(float x, double y) { return copysignf(x, float(y)); }
inline double copysign(double x, float y) { return copysign(x, double(y)); }

inline int abs(int x) { return x < 0 ? -x : x; }
inline long abs(long x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }

#define SJ_HOST_CLASSIFY(name)                              \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }
SJ_HOST_CLASSIFY(isnan)
SJ_HOST_CLASSIFY(isinf)
SJ_HOST_CLASSIFY(isfinite)
SJ_HOST_CLASSIFY(signbit)

namespace sj_host_double {

// Reducing first keeps whole and half turns exact.
inline T sine_of_turns(T x) {
  const T reduced = remainder(x, 2.0);
  return sin(pi * (fabs(reduced) > 0.5 ? copysign(1.0, reduced) - reduced : reduced));
}

// Past 25, erfc underflows soon and its asymptotic series has converged.
inline T scaled_erfc(T x) {
  if (!(x > 25)) return exp(x * x) * erfc(x);
  T sum = 1;
  for (int k = 15; k >= 1; k -= 2) sum = 1 - sum * k / (2 * x * x);
  return sum / (x * root_pi);
}

// Newton's method. Both functions are concave, so it closes in from one side.
inline T inverse_erf_near_zero(T y) {
  T x = y * root_pi / 2;
  for (int k = 0; k < 6; ++k) x -= (erf(x) - y) * exp(x * x) * root_pi / 2;
  return x;
}

inline T inverse_erfc(T y) {
  if (y > 1.5) return -inverse_erfc(2 - y);
  if (y > 0.5) return inverse_erf_near_zero(1 - y);
  T x = sqrt(-log(y));
  for (int k = 0; k < 8 && y != 0; ++k)
    x += (log(scaled_erfc(x)) - x * x - log(y)) * scaled_erfc(x) * root_pi / 2;
  return x;
}

// The power series of a modified Bessel function. Its terms have one sign, so nothing cancels.
inline T bessel_i(int order, T x) {
  T term = order == 0 ? 1 : x / 2;
  T sum = term;
  for (int k = 1; fabs(term) > 1e-17 * fabs(sum); ++k) sum += term *= x * x / (4.0 * k * (k + order));
  return sum;
}

}  // namespace sj_host_double

SJ_HOST_DERIVED(rsqrt, (T x), (x), 1 / sqrt(x))
SJ_HOST_DERIVED(rcbrt, (T x), (x), 1 / cbrt(x))
SJ_HOST_DERIVED(rhypot, (T x, T y), (x, y), 1 / hypot(x, y))
SJ_HOST_DERIVED(norm3d, (T x, T y, T z), (x, y, z), hypot(hypot(x, y), z))
SJ_HOST_DERIVED(rnorm3d, (T x, T y, T z), (x, y, z), 1 / norm3d(x, y, z))
SJ_HOST_DERIVED(norm4d, (T x, T y, T z, T w), (x, y, z, w), hypot(hypot(x, y), hypot(z, w)))
SJ_HOST_DERIVED(rnorm4d, (T x, T y, T z, T w), (x, y, z, w), 1 / norm4d(x, y, z, w))
SJ_HOST_DERIVED(sinpi, (T x), (x), sine_of_turns(x))
SJ_HOST_DERIVED(cospi, (T x), (x), sine_of_turns(0.5 - fabs(remainder(x, 2.0))))
SJ_HOST_DERIVED(erfcx, (T x), (x), scaled_erfc(x))
SJ_HOST_DERIVED(erfcinv, (T x), (x), inverse_erfc(x))
SJ_HOST_DERIVED(erfinv, (T x), (x),
                fabs(x) < 0.5 ? inverse_erf_near_zero(x) : copysign(inverse_erfc(1 - fabs(x)), x))
SJ_HOST_DERIVED(normcdf, (T x), (x), erfc(-x / root_two) / 2)
SJ_HOST_DERIVED(normcdfinv, (T x), (x), -inverse_erfc(x + x) * root_two)
SJ_HOST_DERIVED(cyl_bessel_i0, (T x), (x), bessel_i(0, x))
SJ_HOST_DERIVED(cyl_bessel_i1, (T x), (x), bessel_i(1, x))

inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospi(float x, float* sine, float* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { sincospi(x, sine, cosine); }

// The approximate intrinsics are exact here.
inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __tanhf(float x) { return tanhf(x); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }

// Rounding to nearest is what the host does anyway.
#define SJ_HOST_NEAREST(T, letter)                        \
  inline T __##letter##add_rn(T x, T y) { return x + y; } \
  inline T __##letter##sub_rn(T x, T y) { return x - y; } \
  inline T __##letter##mul_rn(T x, T y) { return x * y; } \
  inline T __##letter##div_rn(T x, T y) { return x / y; } \
  inline T __##letter##rcp_rn(T x) { return 1 / x; }      \
  inline T __##letter##sqrt_rn(T x) { return sqrt(x); }
SJ_HOST_NEAREST(float, f)
SJ_HOST_NEAREST(double, d)
inline float __frsqrt_rn(float x) { return rsqrt(x); }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline float __double2float_rn(double x) { return float(x); }
inline float __int2float_rn(int x) { return float(x); }

// Like the GPU's conversions, these saturate, and take NaN to 0.
inline int sj_host_saturate(float x) { return x != x ? 0 : int(fmin(fmax(double(x), -0x1p31), 0x1p31 - 1)); }
inline int __float2int_rn(float x) { return sj_host_saturate(rintf(x)); }
inline int __float2int_rz(float x) { return sj_host_saturate(x); }
inline int __float2int_rd(float x) { return sj_host_saturate(floorf(x)); }
inline int __float2int_ru(float x) { return sj_host_saturate(ceilf(x)); }

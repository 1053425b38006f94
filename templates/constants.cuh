#pragma once

#include "prelude.cuh"

// What <cfloat>, <climits>, <cstdint> and <cmath> define. They are no macros here, so that a text may have
// its own.

namespace sj {

using intmax_t = int64_t;
using uintmax_t = uint64_t;
using intptr_t = long;
using uintptr_t = unsigned long;
using ptrdiff_t = long;

// clang-format off
constexpr float FLT_MAX = 0x1.fffffep127f, FLT_MIN = 0x1p-126f, FLT_TRUE_MIN = 0x1p-149f, FLT_EPSILON = 0x1p-23f;
constexpr double DBL_MAX = 0x1.fffffffffffffp1023, DBL_MIN = 0x1p-1022, DBL_TRUE_MIN = 0x1p-1074, DBL_EPSILON = 0x1p-52;
constexpr int FLT_RADIX = 2, FLT_MANT_DIG = 24, DBL_MANT_DIG = 53;
constexpr int FLT_DIG = 6, FLT_DECIMAL_DIG = 9, DBL_DIG = 15, DBL_DECIMAL_DIG = 17;
constexpr int FLT_MIN_EXP = -125, FLT_MAX_EXP = 128, FLT_MIN_10_EXP = -37, FLT_MAX_10_EXP = 38;
constexpr int DBL_MIN_EXP = -1021, DBL_MAX_EXP = 1024, DBL_MIN_10_EXP = -307, DBL_MAX_10_EXP = 308;

constexpr int INT8_MAX = 0x7f, INT8_MIN = -INT8_MAX - 1, UINT8_MAX = 0xff;
constexpr int INT16_MAX = 0x7fff, INT16_MIN = -INT16_MAX - 1, UINT16_MAX = 0xffff;
constexpr int INT32_MAX = 0x7fffffff, INT32_MIN = -INT32_MAX - 1;
constexpr int64_t INT64_MAX = 0x7fffffffffffffff, INT64_MIN = -INT64_MAX - 1;
constexpr uint32_t UINT32_MAX = ~0u, UINT_MAX = ~0u;
constexpr uint64_t UINT64_MAX = ~0ull, ULLONG_MAX = ~0ull, UINTMAX_MAX = ~0ull;

constexpr int CHAR_BIT = 8, SCHAR_MAX = INT8_MAX, SCHAR_MIN = INT8_MIN, UCHAR_MAX = UINT8_MAX;
constexpr int CHAR_MIN = char(-1) < 0 ? SCHAR_MIN : 0, CHAR_MAX = CHAR_MIN + UCHAR_MAX;
constexpr int SHRT_MAX = INT16_MAX, SHRT_MIN = INT16_MIN, USHRT_MAX = UINT16_MAX;
constexpr int INT_MAX = INT32_MAX, INT_MIN = INT32_MIN;
constexpr int64_t LLONG_MAX = INT64_MAX, LLONG_MIN = INT64_MIN, INTMAX_MAX = INT64_MAX, INTMAX_MIN = INT64_MIN;
constexpr long LONG_MAX = INT64_MAX, INTPTR_MAX = LONG_MAX, PTRDIFF_MAX = LONG_MAX;
constexpr long LONG_MIN = INT64_MIN, INTPTR_MIN = LONG_MIN, PTRDIFF_MIN = LONG_MIN;
constexpr unsigned long ULONG_MAX = ~0ul, UINTPTR_MAX = ~0ul, SIZE_MAX = ~0ul;

constexpr double M_E = 2.71828182845904523536,        M_LOG2E = 1.44269504088896340736;
constexpr double M_LOG10E = 0.43429448190325182765,   M_LN2 = 0.69314718055994530942;
constexpr double M_LN10 = 2.30258509299404568402,     M_PI_2 = 1.57079632679489661923;
constexpr double M_PI_4 = 0.78539816339744830962,     M_1_PI = 0.31830988618379067154;
constexpr double M_2_PI = 0.63661977236758134308,     M_2_SQRTPI = 1.12837916709551257390;
constexpr double M_SQRT2 = 1.41421356237309504880,    M_SQRT1_2 = 0.70710678118654752440;
// clang-format on

__device__ constexpr int32_t INT32_C(int32_t value) { return value; }
__device__ constexpr int64_t INT64_C(int64_t value) { return value; }
__device__ constexpr uint32_t UINT32_C(uint32_t value) { return value; }
__device__ constexpr uint64_t UINT64_C(uint64_t value) { return value; }

}  // namespace sj

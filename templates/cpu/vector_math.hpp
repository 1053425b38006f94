// Math functions from glibc's libmvec, for x86-64 with AVX2. Its vector forms and libm's scalar ones differ
// in their last bits. So every width, down to one element, goes to the one form of 256 bits, and a result
// does not depend on where its element falls in a loop.

// The compiler knows a function's vector forms by their names, which the vector ABI of x86-64 sets.
#define SJ_VECTOR_FORMS(name, broadcast, half_lanes, lanes) \
  asm(".pushsection .text\n"                                \
      "sj_" #name                                           \
      ":\n"                                                 \
      "  " #broadcast                                       \
      " %xmm0, %ymm0\n"                                     \
      "_ZGVbN" #half_lanes "v_sj_" #name                    \
      ":\n"                                                 \
      "  vinsertf128 $1, %xmm0, %ymm0, %ymm0\n"             \
      "  push %rax\n"                                       \
      "  call _ZGVdN" #lanes "v_" #name                     \
      "@PLT\n"                                              \
      "  pop %rax\n"                                        \
      "  vzeroupper\n"                                      \
      "  ret\n"                                             \
      "_ZGVcN" #lanes "v_sj_" #name                         \
      ":\n"                                                 \
      "_ZGVdN" #lanes "v_sj_" #name                         \
      ":\n"                                                 \
      "  jmp _ZGVdN" #lanes "v_" #name                      \
      "@PLT\n"                                              \
      ".popsection");

#define SJ_VECTOR_FUNCTION(T, name)                                                             \
  namespace sj_host_##T {                                                                       \
    extern "C" T name(T) asm("sj_" #name) __attribute__((simd("notinbranch"), const, nothrow)); \
  }

#define SJ_VECTOR(name)                        \
  SJ_VECTOR_FORMS(name##f, vbroadcastss, 4, 8) \
  SJ_VECTOR_FORMS(name, vbroadcastsd, 2, 4)    \
  SJ_VECTOR_FUNCTION(float, name##f)           \
  SJ_VECTOR_FUNCTION(double, name)

// libmvec goes one element at a time where an exponential underflows, as a softmax's masked terms all do.
namespace sj_host_float {

extern "C" float unguarded_expf(float) asm("sj_expf") __attribute__((simd("notinbranch"), const, nothrow));

extern "C" inline __attribute__((always_inline)) float expf(float x) {
  const int kept = x < -104 ? 0 : -1;
  const auto masked = [&](float value) {
    return __builtin_bit_cast(float, __builtin_bit_cast(int, value) & kept);
  };
  return masked(unguarded_expf(masked(x)));
}

}  // namespace sj_host_float

// clang-format off
SJ_VECTOR_FORMS(expf, vbroadcastss, 4, 8) SJ_VECTOR_FORMS(exp, vbroadcastsd, 2, 4) SJ_VECTOR_FUNCTION(double, exp)
SJ_VECTOR(exp2) SJ_VECTOR(expm1) SJ_VECTOR(log) SJ_VECTOR(log2) SJ_VECTOR(log1p)
SJ_VECTOR(sin)  SJ_VECTOR(cos)  SJ_VECTOR(tanh)  SJ_VECTOR(erf) SJ_VECTOR(erfc) SJ_VECTOR(atan)
// clang-format on
#undef SJ_VECTOR
#undef SJ_VECTOR_FUNCTION
#undef SJ_VECTOR_FORMS

// What a kernel needs of CUDA, for a C++ compiler on the host. It is compiled with every host kernel, so it
// includes nothing.

#ifdef __x86_64__
// An integer over 0 gives some value on a GPU, and must here too: the text of an empty group still runs, with
// an extent of 0 and members that read as 0. C++ cannot overload that division, so the assembler puts a test
// around each. The idle prefix `ds` keeps a macro from calling itself.
#define SJ_GUARD(division, size) \
  asm(".macro " #division #size  \
      " divisor:vararg\n"        \
      "  cmp" #size              \
      " $0, \\divisor\n"         \
      "  je .Lno_divisor\\@\n"   \
      "  ds " #division #size    \
      " \\divisor\n"             \
      ".Lno_divisor\\@:\n"       \
      ".endm");
// The lowest value over -1 would trap too, so a division by -1 is a negation.
#define SJ_SIGNED_GUARD(size, quotient) \
  asm(".macro idiv" #size               \
      " divisor:vararg\n"               \
      "  cmp" #size                     \
      " $-1, \\divisor\n"               \
      "  jne .Lno_negation\\@\n"        \
      "  neg " #quotient                \
      "\n"                              \
      "  xor %edx, %edx\n"              \
      "  jmp .Lno_divisor\\@\n"         \
      ".Lno_negation\\@:\n"             \
      "  cmp" #size                     \
      " $0, \\divisor\n"                \
      "  je .Lno_divisor\\@\n"          \
      "  ds idiv" #size                 \
      " \\divisor\n"                    \
      ".Lno_divisor\\@:\n"              \
      ".endm");
// clang-format off
SJ_GUARD(div, b)  SJ_GUARD(div, w)  SJ_GUARD(div, l)  SJ_GUARD(div, q)
SJ_GUARD(idiv, b) SJ_GUARD(idiv, w)
SJ_SIGNED_GUARD(l, %eax) SJ_SIGNED_GUARD(q, %rax)
// clang-format on
#undef SJ_GUARD
#undef SJ_SIGNED_GUARD
#endif

#define SCALARJIT_HOST 1

#define __device__
#define __host__
// Under AddressSanitizer, one large function would take several times as long to compile.
#if defined(SCALARJIT_CPU) && !defined(__SANITIZE_ADDRESS__)
#define __global__ __attribute__((flatten))
#else
#define __global__
#endif
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))

    // The state of a launch stays in the backend, for each calling thread. It binds these once, on loading.
    static const unsigned* (*sj_host_coordinates)();
static unsigned char* (*sj_host_shared_memory)();
static void (*sj_host_barrier)();

extern "C" __attribute__((visibility("default"))) void sj_host_bind(const unsigned* (*coordinates)(),
                                                                    unsigned char* (*shared_memory)(),
                                                                    void (*barrier)()) {
  sj_host_coordinates = coordinates;
  sj_host_shared_memory = shared_memory;
  sj_host_barrier = barrier;
}

struct sj_host_triple {
  unsigned x, y, z;
};
static thread_local sj_host_triple threadIdx, blockIdx, blockDim, gridDim;

// A block's threads take turns on one host thread, so each sets these when its turn starts.
static inline void sj_host_take_turn() {
  const unsigned* coordinates = sj_host_coordinates();
  threadIdx = {coordinates[0], 0, 0};
  blockIdx = {coordinates[1], 0, 0};
  blockDim = {coordinates[2], 1, 1};
  gridDim = {coordinates[3], 1, 1};
}

static inline void __syncthreads() {
  sj_host_barrier();
  sj_host_take_turn();
}

template <class Parameters>
const Parameters& sj_host_parameters(void (*)(Parameters), const void* bytes) {
  return *static_cast<const Parameters*>(bytes);
}

// Runs one thread of the kernel.
#define SCALARJIT_HOST_ENTRY(entry, kernel)                                            \
  extern "C" __attribute__((visibility("default"))) void entry(const void* sj_bytes) { \
    sj_host_take_turn();                                                               \
    kernel(sj_host_parameters(kernel, sj_bytes));                                      \
  }

extern "C" int printf(const char*, ...);
extern "C" void* memcpy(void*, const void*, __SIZE_TYPE__);
extern "C" void* memset(void*, int, __SIZE_TYPE__);
inline void __trap() { __builtin_trap(); }
#define assert(condition) ((condition) ? void() : __trap())

template <class T>
T __ldg(const T* pointer) {
  return *pointer;
}

// Bits.

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }

inline unsigned long long sj_host_pair(unsigned high, unsigned low) {
  return static_cast<unsigned long long>(high) << 32 | low;
}
inline double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, sj_host_pair(high, low));
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned(sj_host_pair(high, low) >> (shift & 31));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned(sj_host_pair(high, low) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int k = 0; k < 4; ++k) {
    result |= unsigned(sj_host_pair(high, low) >> 8 * (selectors >> 4 * k & 7) & 0xFF) << 8 * k;
  }
  return result;
}

inline int __mulhi(int a, int b) { return int(static_cast<long long>(a) * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) {
  return unsigned(static_cast<unsigned long long>(a) * b >> 32);
}
inline long long __mul64hi(long long a, long long b) { return static_cast<__int128>(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
  unsigned result = 0;
  for (int k = 0; k < 32; ++k) result |= (x >> k & 1) << (31 - k);
  return result;
}
inline unsigned long long __brevll(unsigned long long x) { return sj_host_pair(__brev(x), __brev(x >> 32)); }

// Atomics, for the types that CUDA has them for. Launches from several threads may share an address.

template <class T, class Update>
T sj_host_atomic(T* address, Update update) {
  T old;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  for (;;) {
    T next = update(old);
    if (__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return old;
  }
}

#define SJ_HOST_ATOMIC(T, name, result)                                 \
  inline T name(T* address, T value) {                                  \
    return sj_host_atomic(address, [=](T old) -> T { return result; }); \
  }
#define SJ_HOST_ORDERED_ATOMICS(T)                        \
  SJ_HOST_ATOMIC(T, atomicMax, old < value ? value : old) \
  SJ_HOST_ATOMIC(T, atomicMin, value < old ? value : old) \
  SJ_HOST_ATOMIC(T, atomicAnd, (old & value))             \
  SJ_HOST_ATOMIC(T, atomicOr, old | value)                \
  SJ_HOST_ATOMIC(T, atomicXor, old ^ value)
#define SJ_HOST_INTEGER_ATOMICS(T)                                                        \
  SJ_HOST_ORDERED_ATOMICS(T)                                                              \
  SJ_HOST_ATOMIC(T, atomicAdd, old + value)                                               \
  SJ_HOST_ATOMIC(T, atomicExch, value)                                                    \
  inline T atomicCAS(T* address, T expected, T value) {                                   \
    return sj_host_atomic(address, [=](T old) { return old == expected ? value : old; }); \
  }

SJ_HOST_INTEGER_ATOMICS(int)
SJ_HOST_INTEGER_ATOMICS(unsigned)
SJ_HOST_INTEGER_ATOMICS(unsigned long long)
SJ_HOST_ORDERED_ATOMICS(long long)
SJ_HOST_ATOMIC(int, atomicSub, old - value)
SJ_HOST_ATOMIC(unsigned, atomicSub, old - value)
SJ_HOST_ATOMIC(float, atomicAdd, old + value)
SJ_HOST_ATOMIC(double, atomicAdd, old + value)
SJ_HOST_ATOMIC(float, atomicExch, value)

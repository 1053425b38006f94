#pragma once

#include "prelude.cuh"

// A helper lives in a namespace of its own, where it would hide the CUDA function of its name. SJ_OVERLOAD
// puts that function beside it. The helper keeps each call that it matches exactly, and each that CUDA has no
// exact match for, unless it would cut a real number to an integer.

namespace sj::detail {

template <class T>
constexpr bool is_cuda_argument = is_real<T>;
template <class T>
constexpr bool is_cuda_argument<T*> = is_real<Plain<T>>;

/// A helper's parameter is `int` for any integer, `double` for any real, and otherwise takes no number.
template <class... Argument, class... Parameter>
__device__ constexpr bool helper_takes(void (*)(Parameter...)) {
  if constexpr (sizeof...(Argument) == sizeof...(Parameter)) {
    return ((is_same<Parameter, int> ? is_integer<Argument>
                                     : is_same<Parameter, double> && is_real<Argument>)&&...);
  } else {
    return false;
  }
}

template <class... Helper>
struct Helpers {
  template <class Result, class... Argument>
  static constexpr bool give_way = (is_same<Argument, Result> && ...) || (is_same<Argument, float> && ...) ||
                                   (is_same<Argument, double> && ...) ||
                                   !(helper_takes<Argument...>(static_cast<Helper*>(nullptr)) || ...);
};

}  // namespace sj::detail

#define SJ_OVERLOAD(name, ...)                                                                      \
  namespace sj::detail {                                                                            \
  template <class... T, class = Only<(is_cuda_argument<T> && ...)>>                                 \
  SJ_INLINE auto cudas_##name(T... x) -> decltype(name(x...)) {                                     \
    return name(x...);                                                                              \
  }                                                                                                 \
  }                                                                                                 \
  namespace sj::user {                                                                              \
  template <class... T, class Result = decltype(sj::detail::cudas_##name(sj::detail::any<T>()...)), \
            class = sj::detail::Only<sj::detail::Helpers<__VA_ARGS__>::give_way<Result, T...>>>     \
  SJ_INLINE Result name(T... x) {                                                                   \
    return sj::detail::cudas_##name(x...);                                                          \
  }                                                                                                 \
  }

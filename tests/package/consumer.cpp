#include <array>
#include <scalarjit/scalarjit.hpp>

namespace sj = scalarjit;

int main() {
  std::array<int, 4> in = {0, 1, 2, 3};
  std::array<int, 4> out{};
  const auto view = [](std::array<int, 4>& data) {
    return sj::TensorView{data.data(), sj::DType::i32, {2, 2}, sj::Device::host()};
  };
  const sj::ScalarKernel kernel("*x0 = *x1 + 10");
  kernel({view(out), view(in).permute({1, 0})});
  try {
    kernel({view(out)});
  } catch (const sj::Error&) {  // The exception's type must cross the library's boundary too.
    return out == std::array{10, 12, 11, 13} ? 0 : 1;
  }
  return 1;
}

// One kernel mirrors an interleaved 8-bit image, splits it into planes and scales it to floats.

#include <cstdio>
#include <scalarjit/scalarjit.hpp>
#include <vector>

namespace sj = scalarjit;

int main() try {
  const sj::Device device = sj::cuda_device_count() > 0 ? sj::Device::cuda() : sj::Device::host();
  const std::vector<unsigned char> pixels = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22};
  const auto image = sj::DeviceTensor::empty(device, {2, 2, 3}, sj::DType::u8);
  const auto planes = sj::DeviceTensor::empty(device, {3, 2, 2}, sj::DType::f32);
  image.copy_from_host(pixels.data(), pixels.size());

  const sj::ScalarKernel scale("*x0 = *x1 * s0", {.scalars = {sj::DType::f32}});
  scale({planes, image.flip(1).permute({2, 0, 1})}, {0.5});

  std::vector<float> result(12);
  planes.copy_to_host(result.data(), result.size() * sizeof(float));
  const bool is_right = result == std::vector<float>{3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8};
  std::printf("%s on %s\n", is_right ? "right" : "WRONG", sj::to_string(device).c_str());
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

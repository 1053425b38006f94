// A program of release 0.1. Structs are filled by position, so a member that moves breaks it.

#include <cstdlib>
#include <iostream>
#include <scalarjit/scalarjit.hpp>
#include <vector>

namespace sj = scalarjit;

namespace {

using Values = std::vector<int>;

constexpr sj::Device host = sj::Device::host();

void check(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::cerr << "the check on line " << line << " fails\n";
  std::exit(1);
}

sj::DeviceTensor matrix_of(const Values& values) {
  auto matrix = sj::DeviceTensor::empty(host, {2, 3}, sj::DType::i32);
  matrix.copy_from_host(values.data(), values.size() * sizeof(int));
  return matrix;
}

Values values_of(const sj::DeviceTensor& tensor) {
  Values values(tensor.shape().count());
  tensor.copy_to_host(values.data(), values.size() * sizeof(int));
  return values;
}

void use_kernels() {
  // These helpers have names that later releases gave to functions of their own.
  const sj::KernelOptions options{
      {sj::DType::i32},
      "int clamp(int v) { return v > 8 ? 8 : v; }\nint reduce_sum(int v) { return v + 100; }",
      {sj::OperandKind::out, sj::OperandKind::automatic},
      false,
      {sj::Schedule::direct, {}, 64}};
  const sj::ScalarKernel kernel("int sign = s0; *x0 = reduce_sum(clamp(sign * *x1)) + i1;", options);
  const sj::DeviceTensor in = matrix_of({0, 1, 2, 3, 4, 5});
  const sj::DeviceTensor out = matrix_of(Values(6));
  kernel({out, in.flip(0)}, {2}, nullptr);
  check(values_of(out) == Values{106, 109, 110, 100, 103, 106});

  const std::vector<sj::Layout> layouts = {out.layout(), in.layout()};
  const sj::PreparedOp op = sj::prepare_all(host, {{kernel, layouts, {{{0, 2}}, {}, 4}}}).at(0);
  op.run({{out.data(), in.data()}, {1}, {1}, nullptr});
  check(values_of(out) == Values{100, 102, 104, 100, 103, 106});
  check(op.workspace_size() == 0 && op.device() == host && op.kinds()[1] == sj::OperandKind::in);

  const sj::Inspection seen = kernel.inspect(layouts, "sm_90");
  check(sj::name_of(seen.schedule) == "direct" && seen.threads == 64 && seen.operands.size() == 2);
  check(kernel.inspect_call(layouts, "sm_80").source.find(seen.kernel_name) != std::string::npos);

  const sj::DeviceTensor picks = matrix_of({5, 0, 5, 1, 2, 2});
  sj::ScalarKernel("*x0 = x1[*x2]",
                   {.kinds = {sj::OperandKind::out, sj::OperandKind::raw}})({out, in, picks});
  check(values_of(out) == values_of(picks));
}

void use_copies() {
  const sj::DeviceTensor matrix = matrix_of({0, 1, 2, 3, 4, 5});
  check(values_of(sj::t_copy(matrix)) == Values{0, 3, 1, 4, 2, 5});
  check(sj::to_copy(matrix.permute({1, 0}), {}, host, sj::MemoryFormat::contiguous).shape().is_row_major());
  check(sj::copy_like(matrix, matrix).layout() == sj::to_copy_layout(sj::copy(matrix).layout()));
  const sj::DeviceTensor flat = matrix.view({6});
  sj::copy_(flat.slice(0, 1, 6), flat.slice(0, 0, 5));
  check(values_of(matrix.deep_clone()) == Values{0, 0, 1, 2, 3, 4});
  sj::fill(matrix.index(0, 1), 7);
  sj::prepare_copy(host, {sj::DType::i32, {1}}, {sj::DType::i32, {{1}, {1}, 5}})
      .run({{flat.data(), flat.data()}});
  sj::synchronize(host);
  check(values_of(matrix) == Values{7, 0, 1, 7, 7, 7});
}

void use_the_process() {
  const sj::Settings before = sj::settings();
  sj::set_settings(
      {before.cache_dir, 64, sj::LogLevel::error, "", true, false, "", "", before.host_compiler});
  sj::set_log_callback([](sj::LogLevel /*level*/, std::string_view /*message*/) {});
  try {
    sj::ScalarKernel("*x0 = 41")({matrix_of(Values(6))});
    check(false);
  } catch (const sj::Error& error) {
    check(error.code() == sj::ErrorCode::cache_miss);
  }
  sj::set_settings(before);
  try {
    const sj::ScalarKernel kernel("*x0 = (1");
    check(false);
  } catch (const sj::CompileError& error) {
    check(error.code() == sj::ErrorCode::compile && error.log().empty());
  }

  std::size_t taken = 0;
  sj::set_allocator(
      host, {[&](std::size_t bytes, sj::Stream /*stream*/) {
               taken = bytes;
               return std::aligned_alloc(256, 256);
             },
             [](void* pointer, std::size_t /*bytes*/, sj::Stream /*stream*/) { std::free(pointer); }});
  matrix_of(Values(6));
  sj::set_allocator(host, {});
  check(taken == 24 && sj::counters().launches > 0 && sj::version()[0] != '\0');
}

}  // namespace

int main() {
  use_kernels();
  use_copies();
  use_the_process();
}

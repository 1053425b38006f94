#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "backend/cuda/driver.hpp"
#include "bench/own_kernels.hpp"
#include "bench/reference.hpp"
#include "bench/workbench.hpp"
#include "cache/folder.hpp"
#include "cli/arguments.hpp"
#include "cli/warming_backend.hpp"
#include "codegen/render.hpp"
#include "compile/host_compiler.hpp"
#include "compile/nvrtc.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::cli {
namespace {

/// Prints what `examine` finds, or its error, and says whether it went well.
bool report_part(const std::string& label, const std::function<std::string()>& examine) {
  std::cout << fmt::format("{:14} ", label) << std::flush;
  try {
    std::cout << examine() << '\n';
    return true;
  } catch (const Error& error) {
    std::cout << "not usable: " << error.what() << '\n';
    return false;
  }
}

Case doctor_case() {
  Case item;
  item.expression = "*x0 = *x1 + 1";
  item.shape = {100, 60};
  item.operands = {{DType::f16, {100, 60}}, {DType::f32, StridedShape(item.shape, {1, 100})}};
  item.prepare.alignment = useful_alignment;
  return item;
}

std::string examine_nvrtc() {
  const NvrtcInfo& info = nvrtc_info();
  const Architecture newest = info.architectures.back();
  compile(nvrtc_recipe(render(*plan_of(doctor_case(), newest).spec), newest));
  return fmt::format("{}.{} at {}; compiles for {} to {}", info.major, info.minor, info.path,
                     to_string(info.architectures.front()), to_string(newest));
}

std::string examine_gpu(Device device) {
  std::string name =
      fmt::format("{}, {}", cuda_device_name(device.index), to_string(backend_for(device).architecture()));
  if (is_nvrtc_absent()) return name;
  const OwnKernels scope;
  const Case item = doctor_case();
  Workbench workbench(device);
  workbench.set_up(item, CaseKernel(device, reference_case(item)));
  if (const auto fault = workbench.check(workbench.bind(CaseKernel(device, item)))) {
    throw Error(ErrorCode::driver, "a test kernel went wrong: " + *fault);
  }
  return name + "; a test kernel gives the right result";
}

std::string examine_cache() {
  const Settings current = settings();
  if (current.cache_dir.empty()) return "none; set SCALARJIT_CACHE_DIR or HOME to keep kernels between runs";
  open_cache_folder(current.cache_dir);
  return fmt::format("{}; {}, {} entries, at most {} MB", current.cache_dir,
                     access(current.cache_dir.c_str(), W_OK) == 0 ? "writable" : "read-only",
                     list_cache(current.cache_dir).size(), current.cache_max_mb);
}

std::string examine_weights() {
  plan_of(doctor_case(), {});
  const std::string file = settings().weights_file;
  return fmt::format("{}; a warmed cache serves only the weights that it was warmed with",
                     file.empty() ? "built in" : "from " + file);
}

std::string examine_cases(const std::vector<Case>& cases, const std::vector<std::string>& architectures) {
  const KernelCounts counts = load_cases(cases, architectures, WarmingBackend::Purpose::check);
  return fmt::format("the cache is enough for all {}, which need {} kernel(s)", cases.size(), counts.found);
}

}  // namespace

void doctor(const DoctorArguments& arguments) {
  const std::vector<Case> cases =
      names_cases(arguments.cases) ? select_cases(arguments.cases) : std::vector<Case>();
  report_part("scalarjit", version);
  bool healthy = report_part("NVRTC", [&]() -> std::string {
    return !cases.empty() && is_nvrtc_absent() ? "none, so only cached kernels can run" : examine_nvrtc();
  });
  // Much works without these, so their absence is no failure.
  report_part("driver", [] { return "supports CUDA " + cuda_driver_version(); });
  report_part("host compiler", host_compiler_version);
  for (int index = 0; index < cuda_device_count(); ++index) {
    healthy &= report_part(to_string(Device::cuda(index)), [&] { return examine_gpu(Device::cuda(index)); });
  }
  healthy &= report_part("weights", examine_weights);
  healthy &= report_part("cache", examine_cache);
  if (!healthy) throw std::runtime_error("NVRTC, a GPU, the weights or the cache is not usable");
  if (!cases.empty() && !report_part("cases", [&] { return examine_cases(cases, arguments.architectures); }))
    throw std::runtime_error("the cache is not enough for the cases");
}

}  // namespace scalarjit::cli

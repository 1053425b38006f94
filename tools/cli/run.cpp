#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <list>

#include "bench/case_kernel.hpp"
#include "cases/syntax.hpp"
#include "cases/within.hpp"
#include "cli/arguments.hpp"
#include "cli/npy.hpp"
#include "cli/output_file.hpp"
#include "core/dtype.hpp"
#include "core/text.hpp"
#include "expression/specialize.hpp"
#include "plan/broadcast.hpp"
#include "plan/shapes.hpp"
#include "scalarjit/device_tensor.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit::cli {
namespace {

struct FileOperand {
  OperandKind kind = OperandKind::in;
  std::string path;
  NpyArray array{};
};

std::vector<FileOperand> deal_files(const Expression& expression, const RunFileArguments& arguments) {
  const std::vector<std::string> inputs = operand_words(arguments.kernel);
  const std::vector<OperandKind>& kinds = expression.kinds;
  const auto written = static_cast<std::size_t>(std::ranges::count_if(kinds, is_written));
  if (arguments.outputs.size() != written || inputs.size() != kinds.size() - written) {
    std::vector<std::string> roles;
    roles.reserve(kinds.size());
    for (const OperandKind kind : kinds)
      roles.push_back(fmt::format("{} is {}", expression.name_of(roles.size()), name_of(kind)));
    throw UsageError(fmt::format(
        "the expression writes {} operand(s) and only reads {}, but the command gives {} file(s) "
        "with -o and {} without ({}; --kinds states otherwise)",
        written, kinds.size() - written, arguments.outputs.size(), inputs.size(), fmt::join(roles, ", ")));
  }
  if (arguments.dtypes.size() > 1 && arguments.dtypes.size() != written) {
    throw UsageError(fmt::format("give --dtype once, or once for each of the {} output(s)", written));
  }
  std::vector<std::filesystem::path> targets;
  for (const std::string& path : arguments.outputs) {
    targets.push_back(std::filesystem::weakly_canonical(std::filesystem::absolute(path)));
    if (std::ranges::count(targets, targets.back()) > 1)
      throw UsageError(fmt::format("two outputs go to {}", path));
  }
  std::vector<FileOperand> operands;
  operands.reserve(kinds.size());
  auto input = inputs.begin();
  auto output = arguments.outputs.begin();
  for (const OperandKind kind : kinds) operands.push_back({kind, is_written(kind) ? *output++ : *input++});
  return operands;
}

/// An operand that keeps old values takes them from its file, if there is one.
bool starts_from_file(const FileOperand& operand) {
  return !is_written(operand.kind) ||
         (operand.kind != OperandKind::out && std::filesystem::is_regular_file(operand.path));
}

/// The shape that the files' ordinary operands broadcast to.
std::vector<std::int64_t> shape_of_files(const Expression& expression,
                                         const std::vector<FileOperand>& operands) {
  std::vector<Shaped<std::int64_t>> files;
  std::vector<std::string> paths;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (!starts_from_file(operands[k]) || !is_ordinary(operands[k].kind)) continue;
    const StridedShape& shape = operands[k].array.layout.shape;
    files.push_back({k, expression.name_of(k), false, shape.extents(), shape.strides()});
    paths.push_back(fmt::format("{} is {}", expression.name_of(k), operands[k].path));
  }
  if (files.empty()) throw UsageError("no file gives the output's shape; give --shape");
  return within(fmt::to_string(fmt::join(paths, ", ")), [&] { return infer_shape(files, {}).extents; });
}

std::optional<DType> type_for_output(const Expression& expression, const std::vector<FileOperand>& operands,
                                     std::size_t output) {
  std::vector<std::optional<DType>> types;
  for (const FileOperand& operand : operands)
    types.push_back(starts_from_file(operand) ? std::optional(operand.array.layout.dtype) : std::nullopt);
  return default_types(expression, types)[output];
}

/// Reads the files, and makes the other outputs of zeros. Gives the call's shape.
std::vector<std::int64_t> load_operands(const Expression& expression, std::vector<FileOperand>& operands,
                                        const RunFileArguments& arguments) {
  std::vector<const FileOperand*> files;
  for (FileOperand& operand : operands) {
    if (!starts_from_file(operand)) continue;
    operand.array = read_npy(operand.path);
    if (is_raw(operand.kind)) operand.array = in_row_major_order(std::move(operand.array));
    files.push_back(&operand);
  }
  const std::optional<std::string>& given = arguments.kernel.shape;
  std::vector<std::int64_t> shape = given ? parse_argument("--shape", [&] { return parse_integers(*given); })
                                          : shape_of_files(expression, operands);

  const auto first_input =
      std::ranges::find_if(files, [](const FileOperand* file) { return !is_written(file->kind); });
  std::size_t outputs = 0;
  for (FileOperand& operand : operands) {
    if (!is_written(operand.kind)) continue;
    std::optional<Layout> wanted;
    if (!arguments.dtypes.empty()) {
      const std::string& text = arguments.dtypes[outputs++ % arguments.dtypes.size()];
      if (text.find_first_of(":@") != std::string::npos)
        throw UsageError("--dtype takes no strides or offset");
      wanted = parse_argument("--dtype", [&] { return parse_operand(text, shape); });
    }
    if (std::ranges::count(files, &operand) > 0) {
      const DType kept = operand.array.layout.dtype;
      if (!wanted && first_input != files.end() && (*first_input)->array.layout.dtype != kept) {
        std::cerr << "scalarjit: the expression keeps the old values in " << operand.path << ", so it stays "
                  << name_of(kept) << '\n';
      }
      if (!wanted || wanted->dtype == kept) continue;
      fail(ErrorCode::type, "the expression keeps the old values in {}, which are {} and not {}",
           operand.path, name_of(kept), name_of(wanted->dtype));
    }
    const std::optional<DType> dtype =
        wanted ? wanted->dtype : type_for_output(expression, operands, &operand - operands.data());
    if (!dtype) throw UsageError("no input gives the output's type; give --dtype");
    const Layout layout = wanted ? *wanted : Layout{*dtype, StridedShape::row_major(shape)};
    within(operand.path, [&] { return npy_header(layout); });
    operand.array = {layout, std::string(layout.shape.count() * size_of(layout.dtype), '\0')};
    if (operand.kind == OperandKind::inout)
      std::cerr << "scalarjit: " << operand.path << " is new, so it starts as zeros\n";
  }
  return shape;
}

Device choose_device(const std::string& backend) {
  if (!backend.empty()) return parse_backend(backend);
  if (cuda_device_count() > 0) return Device::cuda();
  std::cerr << "scalarjit: there is no GPU, so this runs on the CPU\n";
  return Device::host();
}

void run_on_files(const Case& item, const Expression& expression, std::vector<FileOperand>& operands,
                  Device device) {
  std::vector<DeviceTensor> buffers;
  std::vector<TensorView> views;
  for (FileOperand& operand : operands) {
    const Layout& layout = operand.array.layout;
    const std::string& data = operand.array.data;
    buffers.push_back(DeviceTensor::empty(device, {std::ssize(data)}, DType::u8));
    if (operand.kind != OperandKind::out) buffers.back().copy_from_host(data.data(), data.size());
    if (operand.kind == OperandKind::in)
      within(operand.path, [&] { return layout.shape.broadcast(item.shape); });
    const StridedShape& shape = layout.shape;
    if (is_ordinary(operand.kind) && is_written(operand.kind) && expression.passes.empty() &&
        !std::ranges::equal(shape.extents(), item.shape)) {
      fail(ErrorCode::shape,
           "the expression keeps the old values in {}, whose shape is {} and not {}; remove the file, or "
           "state that operand's kind as out",
           operand.path, tuple_text(shape.extents()), tuple_text(item.shape));
    }
    views.push_back({buffers.back().data(), layout.dtype, shape, device});
  }
  // Beside raw operands alone, --shape may be there only to size the outputs.
  const bool has_shape = needs_stated_shape(expression) || std::ranges::any_of(expression.kinds, is_ordinary);
  const ScalarKernel kernel(item.expression, item.options);
  (has_shape ? kernel.with_shape(item.shape) : kernel)(views, item.scalars);
  check_indices(device);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    std::string& data = operands[k].array.data;
    if (is_written(operands[k].kind)) buffers[k].copy_to_host(data.data(), data.size());
  }
}

}  // namespace

void run(const RunFileArguments& arguments) {
  Case item = kernel_case(arguments.kernel);
  const auto expression = read_expression(item.expression, item.options);
  std::vector<FileOperand> operands = deal_files(*expression, arguments);
  item.shape = load_operands(*expression, operands, arguments);
  run_on_files(item, *expression, operands, choose_device(arguments.backend));

  // No output is replaced until all are written.
  std::list<OutputFile> outputs;
  for (const auto& [kind, path, array] : operands) {
    if (is_written(kind))
      outputs.emplace_back(path, std::array<std::string_view, 2>{npy_header(array.layout), array.data});
  }
  for (OutputFile& output : outputs) output.commit();
}

}  // namespace scalarjit::cli

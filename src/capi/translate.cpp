#include "capi/translate.hpp"

#include "plan/groups.hpp"

#include "core/text.hpp"
namespace scalarjit::capi {
namespace {

static_assert(SJ_I4X2 == static_cast<int>(DType::i4x2) && SJ_F32 == static_cast<int>(DType::f32));
static_assert(SJ_KIND_INDEXED_OUT == static_cast<int>(OperandKind::indexed_out));
static_assert(SJ_SCHEDULE_SCAN == static_cast<int>(last_schedule));
static_assert(SJ_SCHEDULE_LOOPS == static_cast<int>(Schedule::loops));
static_assert(SJ_OUT_OF_RANGE_REPORT == static_cast<int>(OutOfRange::report));
static_assert(SJ_STRIDES_GIVEN == static_cast<int>(StrideRule::given));
static_assert(SJ_ERROR_INDEX == static_cast<int>(ErrorCode::index));

/// The value of one of a family of constants, which count from 0 as the enum's do.
template <class Enum>
Enum constant_from(std::int32_t value, std::string_view family, Enum last) {
  if (value < 0 || value > static_cast<int>(last))
    fail(ErrorCode::invalid_argument, "{} is not one of the {} constants", value, family);
  return static_cast<Enum>(value);
}

std::vector<std::string> names_from(const char* const* names, std::size_t count, std::string_view member) {
  std::vector<std::string> result;
  for (const char* name : array_of(names, count, member))
    result.emplace_back(&required(name, fmt::format("{}[{}]", member, result.size())));
  return result;
}

Tuning tuning_from(const sj_kernel_options& options) {
  const Span<std::int64_t> tile = array_of(options.tile, options.tile_rank, "tile");
  Tuning tuning{
      .tile = {tile.begin(), tile.end()}, .threads = options.threads, .two_passes = options.two_passes != 0};
  if (options.schedule != SJ_SCHEDULE_NONE)
    tuning.schedule = constant_from(options.schedule, "SJ_SCHEDULE", last_schedule);
  return tuning;
}

}  // namespace

DType dtype_from(sj_dtype dtype) {
  if (dtype < SJ_BOOL || dtype > SJ_I4X2)
    fail(ErrorCode::type, "{} is not a type from SJ_BOOL to SJ_I4X2", dtype);
  return static_cast<DType>(dtype);
}

Device device_from(sj_device device) {
  if (device < SJ_SIMULATOR)
    fail(ErrorCode::invalid_argument, "device {} is not a GPU's index, SJ_HOST or SJ_SIMULATOR", device);
  if (device == SJ_SIMULATOR) return Device::simulator();
  return device == SJ_HOST ? Device::host() : Device::cuda(device);
}

Layout translate(const sj_layout& layout) {
  if (layout.rank < 0)
    fail(ErrorCode::shape, "a layout has rank {}, but needs 0 to {}", layout.rank, max_rank);
  const Span<std::int64_t> extents = array_of(layout.extents, layout.rank, "extents");
  const DType dtype = dtype_from(layout.dtype);
  if (layout.strides != nullptr) return {dtype, {extents, {layout.strides, extents.size()}, layout.offset}};
  return {dtype, {extents, StridedShape::row_major(extents).strides(), layout.offset}};
}

TensorView translate(const sj_tensor& tensor) {
  const Layout layout = translate(tensor.layout);
  return {tensor.data, layout.dtype, layout.shape, device_from(tensor.device)};
}

Scalar translate(const sj_scalar& scalar) {
  switch (scalar.dtype) {
    case SJ_I64: return scalar.value.i64;
    case SJ_U64: return scalar.value.u64;
    case SJ_F64: return scalar.value.f64;
    case SJ_C128: return std::complex(scalar.value.c128[0], scalar.value.c128[1]);
    default:
      fail(ErrorCode::type, "an sj_scalar has dtype {}, but holds only SJ_I64, SJ_U64, SJ_F64 or SJ_C128",
           scalar.dtype);
  }
}

KernelOptions translate(const sj_kernel_options* options) {
  KernelOptions result;
  if (options == nullptr) return result;
  for (const sj_dtype dtype : array_of(options->scalars, options->scalar_count, "scalars")) {
    result.scalars.push_back(dtype_from(dtype));
  }
  for (const sj_kind kind : array_of(options->kinds, options->kind_count, "kinds")) {
    result.kinds.push_back(constant_from(kind, "SJ_KIND", OperandKind::indexed_out));
  }
  if (options->preamble != nullptr) result.preamble = options->preamble;
  result.fast_math = options->fast_math != 0;
  result.reduce_axes = axes_from(array_of(options->reduce_axes, options->reduce_axis_count, "reduce_axes"));
  result.batch_invariant = options->batch_invariant != 0;
  result.out_of_range = constant_from(options->out_of_range, "SJ_OUT_OF_RANGE", OutOfRange::report);
  result.tuning = tuning_from(*options);
  result.operand_names = names_from(options->operand_names, options->operand_name_count, "operand_names");
  result.scalar_names = names_from(options->scalar_names, options->scalar_name_count, "scalar_names");
  return result;
}

PrepareOptions translate(const sj_prepare_options* options) {
  PrepareOptions result;
  if (options == nullptr) return result;
  for (const auto [axis, max_extent] : array_of(options->dynamic, options->dynamic_count, "dynamic")) {
    result.dynamic.push_back({axis, max_extent});
  }
  for (const auto [output, input] : array_of(options->overlap, options->overlap_count, "overlap")) {
    result.overlap.push_back({output, input});
  }
  result.alignment = options->alignment;
  for (const auto [operand, rule, bound] : array_of(options->strides, options->stride_count, "strides")) {
    result.strides.push_back({operand, constant_from(rule, "SJ_STRIDES", StrideRule::given), bound});
  }
  return result;
}

}  // namespace scalarjit::capi

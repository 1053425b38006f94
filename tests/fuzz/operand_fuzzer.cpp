#include "cases/syntax.hpp"
#include "core/text.hpp"
#include "fuzzer.hpp"

/// The input is a scalar after an equals sign, a size after a hash, or else an operand.
void scalarjit::test::fuzz(std::string_view input) {
  if (input.starts_with('=')) {
    const std::string text = to_string(parse_scalar(input.substr(1)));
    require(to_string(parse_scalar(text)) == text);
  } else if (input.starts_with('#')) {
    require(parse_bytes(input.substr(1)) > 0);
  } else {
    const Layout layout = parse_operand(input, {4, 8});
    const StridedShape& shape = layout.shape;
    require(shape.lowest() >= 0);
    const std::string text = std::string(name_of(layout.dtype)) + ":" + tuple_text(shape.strides()) + "@" +
                             std::to_string(shape.offset());
    require(parse_operand(text, shape.extents()) == layout);
  }
}

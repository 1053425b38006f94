#include "lex/recursion.hpp"

#include <exception>

#include "core/fail.hpp"
#include "core/stack.hpp"

namespace scalarjit::lex {

void with_room_to_recurse(const Source& source, const std::function<void()>& work) {
  constexpr int short_source = 64;
  constexpr std::size_t stack_bytes = std::size_t{16} << 20U;
  if (source.tokens.size() <= short_source) return work();
  std::exception_ptr thrown;
  const bool has_run = run_with_stack(stack_bytes, [&] {
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
  });
  if (!has_run) fail(ErrorCode::out_of_memory, "no thread could be started to read the expression");
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace scalarjit::lex

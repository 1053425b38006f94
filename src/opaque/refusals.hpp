#pragma once

#include <map>
#include <string>
#include <string_view>

#include "opaque/context.hpp"

// Texts that would compile but cannot work, because elements are kept in registers and dealt out to threads.

namespace scalarjit::opaque {

/// For an operand's name that is used as if it were a pointer.
[[noreturn]] void reject_as_pointer(const lex::Token& name, const ir::Program& program, int operand);

/// `obstacle` is as in "under a branch".
[[noreturn]] void reject_reduction(const lex::Token& name, std::string_view obstacle);

/// Throws if the token depends on how elements are shared among threads.
void check_thread_use(const Context& context, int at);

/// Throws if the element's address is plainly used to reach other memory. It follows the address into a
/// variable or a helper's parameter. A cast of it is respelt, so that the compiler checks its size.
void check_address(const Context& context, Range element, int operand,
                   std::map<int, std::string>& respellings);

}  // namespace scalarjit::opaque

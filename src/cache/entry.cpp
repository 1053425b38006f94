#include "cache/entry.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <functional>
#include <span>

#include "compile/files.hpp"

namespace scalarjit {
namespace {

struct EntryField {
  std::string_view label;
  std::string CacheEntry::*member;
};

constexpr std::array<EntryField, 10> entry_fields = {{{"name", &CacheEntry::name},
                                                      {"expression", &CacheEntry::expression},
                                                      {"types", &CacheEntry::types},
                                                      {"schedule", &CacheEntry::schedule},
                                                      {"compiler", &CacheEntry::compiler},
                                                      {"target", &CacheEntry::target},
                                                      {"options", &CacheEntry::options},
                                                      {"file", &CacheEntry::file_name},
                                                      {"source", &CacheEntry::text},
                                                      {"binary", &CacheEntry::binary}}};
constexpr auto identity_fields = std::span(entry_fields).subspan<4, 5>();

std::string encode_fields(const CacheEntry& entry, std::span<const EntryField> fields) {
  std::string bytes;
  for (const auto& [label, member] : fields) {
    bytes += fmt::format("{} {}\n{}\n", label, (entry.*member).size(), entry.*member);
  }
  return bytes;
}

std::string entry_header(std::string_view body) {
  return fmt::format("scalarjit cache 2\n{}\n", hex_digest(body));
}

/// Version 1 differs only in its digest.
std::string version_1_header(std::string_view body) {
  return fmt::format("scalarjit cache 1\n{:016x}\n", std::hash<std::string_view>{}(body));
}

bool skip_entry_text(std::string_view& bytes, std::string_view expected) {
  if (!bytes.starts_with(expected)) return false;
  bytes.remove_prefix(expected.size());
  return true;
}

}  // namespace

CacheEntry entry_for(const Recipe& recipe) {
  CacheEntry entry;
  entry.name = recipe.source.name;
  entry.expression = recipe.source.expression;
  entry.types = recipe.source.types;
  entry.schedule = recipe.source.schedule;
  entry.compiler = recipe.compiler;
  entry.target = recipe.target;
  for (const std::string& option : recipe.options) entry.options += option + '\n';
  entry.file_name = recipe.file_name;
  entry.text = recipe.text;
  return entry;
}

std::string identity_of(const CacheEntry& entry) { return encode_fields(entry, identity_fields); }

std::string encode_entry(const CacheEntry& entry) {
  const std::string body = encode_fields(entry, entry_fields);
  return entry_header(body) + body;
}

std::optional<CacheEntry> decode_entry(std::string_view bytes) {
  const std::size_t header_size = entry_header("").size();
  if (bytes.size() < header_size) return std::nullopt;
  const std::string_view body = bytes.substr(header_size);
  if (!skip_entry_text(bytes, entry_header(body)) && !skip_entry_text(bytes, version_1_header(body)))
    return std::nullopt;
  CacheEntry entry;
  for (const auto& [label, member] : entry_fields) {
    if (!skip_entry_text(bytes, fmt::format("{} ", label))) return std::nullopt;
    std::size_t size = 0;
    std::from_chars(bytes.data(), bytes.data() + bytes.size(), size);
    if (!skip_entry_text(bytes, fmt::format("{}\n", size)) || size > bytes.size()) return std::nullopt;
    entry.*member = bytes.substr(0, size);
    bytes.remove_prefix(size);
    if (!skip_entry_text(bytes, "\n")) return std::nullopt;
  }
  if (!bytes.empty()) return std::nullopt;
  return entry;
}

}  // namespace scalarjit

#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

namespace scalarjit::syntax {

/// What each name means, where a later declaration hides an earlier one until its scope ends.
template <class Meaning>
class Scopes {
 public:
  void declare(std::string_view name, Meaning meaning) {
    meanings_[name].push_back(std::move(meaning));
    declared_.push_back(name);
  }

  [[nodiscard]] const Meaning* find(std::string_view name) const {
    const auto found = meanings_.find(name);
    return found == meanings_.end() || found->second.empty() ? nullptr : &found->second.back();
  }

  /// The names that are declared while it lives go with it.
  class Scope {
   public:
    explicit Scope(Scopes& scopes) : scopes_(scopes), outer_(scopes.declared_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      for (; scopes_.declared_.size() > outer_; scopes_.declared_.pop_back())
        scopes_.meanings_.find(scopes_.declared_.back())->second.pop_back();
    }

   private:
    Scopes& scopes_;
    std::size_t outer_;
  };

 private:
  std::unordered_map<std::string_view, std::vector<Meaning>> meanings_;
  std::vector<std::string_view> declared_;
};

/// Counts how deep a recursion is while it lives.
class Depth {
 public:
  explicit Depth(int& depth) : depth_(++depth) {}
  Depth(const Depth&) = delete;
  Depth& operator=(const Depth&) = delete;
  ~Depth() { --depth_; }

 private:
  int& depth_;
};

}  // namespace scalarjit::syntax

#pragma once

#include <array>

#include "plan/window/cell_builder.hpp"
#include "plan/window/cell_code.hpp"

namespace scalarjit {

/// One read of a table by one element of a cell.
struct Tap {
  int slot = 0;
  bool is_position = false;
  std::vector<ir::Id> coordinates{};
  /// For each of those, the problem's axes that it changes along.
  std::vector<std::uint32_t> varies{};
};

/// Turns taps into loads of aligned words, which taps that lie side by side then share. A word is wholly in
/// range or wholly out of it, so it takes one check for each coordinate, and none that the ranges settle.
///
///     coordinate   -2 -1 | 0  1  2  3 | 4  5  6  7 | 8  9     words of 4, from a cell's first index
///     element 0        a   b  c
///     element 7                                 a  b   c
///     loads           [ ] [          ] [          ] [ ]       the outer two are cut down to what is used
class TapReader {
 public:
  TapReader(const Problem& problem, CellBuilder& builder);

  struct Reading {
    ir::Id is_inside = ir::none;
    ir::Id value = ir::none;  ///< Out of range it is 0.
  };
  Reading read(const Tap& tap);

  /// Adds what it has learnt to finished code, and narrows its loads.
  void complete(CellCode& code, const std::vector<ir::Id>& positions) const;

 private:
  /// The word that holds a tap.
  struct Word {
    const Problem::TableLayout* table = nullptr;
    StridedShape axes;  ///< Those that the coordinates run along.
    bool is_position = false;
    std::vector<analysis::Linear> coordinates{};  ///< Of its first element.
    int bytes = 0;
    int tap_byte = 0;
  };

  Word word_of(const Tap& tap);
  ir::Id is_inside(const Word& word);
  ir::Id address_of(const Word& word);
  void note_reach(const Tap& tap, const Word& word, ir::Id load);

  const Problem& problem_;
  CellBuilder& builder_;
  std::array<ir::Id, chunk_bytes> bytes_{};  ///< The constants that count bytes within a word.
  // Builder would find these again too, but only after making each step of them anew.
  std::map<std::tuple<int, bool, std::vector<ir::Id>>, Reading> readings_;
  std::map<std::tuple<int, bool, std::vector<std::pair<analysis::Linear::Terms, std::int64_t>>>, ir::Id>
      loads_;
  std::map<ir::Id, Sizes> pitches_;
  std::map<std::pair<int, int>, analysis::Interval> reaches_;  ///< For each table and axis of the problem.
};

}  // namespace scalarjit

#pragma once

#include "table.cuh"

// What the text sees of an indexed operand, and the way to one element at a time. Nothing here branches: an
// access out of range is switched off and noted, and a cell reports once, after its last element.

namespace sj::detail {

/// One element's dealings with a table.
template <class Table>
struct Visit {
  const Table* table;
  Byte* origin;
  mutable int exists;
  mutable int has_missed = false;
  // The first place that was out of range, or else the latest. Keeping it takes no instruction.
  mutable int is_position = false;
  mutable Place<Table::rank> kept{};

  /// Whether memory may be touched there.
  template <class Where>
  SJ_INLINE bool check(const Where& place) const {
    const bool is_inside = table->holds(place);
    is_position = has_missed ? is_position : is_same<Where, Position>;
    keep(place, Below < is_same<Where, Position> ? 1 : Table::rank > ());
    has_missed |= !is_inside;
    return is_inside & exists;
  }

  template <class Where, int... Axis>
  SJ_INLINE void keep(const Where& place, List<Axis...>) const {
    ((kept.at[Axis] = has_missed ? kept.at[Axis] : place.at[Axis]), ...);
  }

  SJ_INLINE Miss miss() const {
    return is_position ? table->miss_of(Position{{kept.at[0]}}) : table->miss_of(kept);
  }
};

/// `&x0(...)`, which serves atomics and nothing else.
template <class T>
struct CheckedAddress {
  T* address;
  bool is_inside;
  bool is_private = false;

  template <class Operation, class Value>
  SJ_INLINE T update(const Value& given) const {
    static_assert(is_real<T>, "an atomic needs a real element");
    const T value = given;
#ifdef SCALARJIT_CPU
    if (is_private && is_inside) {
      const T old = *address;
      *address = Operation::of(old, value);
      return old;
    }
#endif
    return is_inside ? Operation::at(address, value) : T{};
  }
};

#define SJ_CHECKED_ATOMIC(name)                                          \
  template <class T, class... Value>                                     \
  SJ_INLINE T name(CheckedAddress<T> checked, Value... values) {         \
    return checked.is_inside ? ::name(checked.address, values...) : T{}; \
  }
// clang-format off
SJ_CHECKED_ATOMIC(atomicExch) SJ_CHECKED_ATOMIC(atomicCAS)
SJ_CHECKED_ATOMIC(atomicAnd)  SJ_CHECKED_ATOMIC(atomicOr)  SJ_CHECKED_ATOMIC(atomicXor)
// clang-format on
#undef SJ_CHECKED_ATOMIC

/// What a number becomes in arithmetic. A pair stays as it is.
template <class T>
auto promoted(T value, int) -> decltype(+value);
template <class T>
T promoted(T value, long);

/// templates/atomics.cuh has it, for a text that writes by coordinates.
template <class T, class Change>
SJ_INLINE T update_atomically(T* address, const Change& change);

/// Stands for an operand in the right side of an update, and gives the element that is being replaced.
template <class T>
struct Replaced {
  T element;

  template <class... Coordinate>
  SJ_INLINE T operator()(Coordinate...) const {
    return element;
  }
  SJ_INLINE T operator[](int64_t) const { return element; }
};

/// An element that may be written. Only a temporary works, so that a copy cannot pass for a value.
template <class T>
struct Reference {
  Byte* address;
  bool is_inside;
  bool is_private;

  /// With two arguments, `= {0, 0}` could mean one of these.
  SJ_INLINE explicit Reference(CheckedAddress<T> own)
      : address((Byte*)own.address), is_inside(own.is_inside), is_private(own.is_private) {}

  SJ_INLINE T get() const { return GlobalSpace::load<sizeof(T)>(address, is_inside).template get<T>(); }
  SJ_INLINE T set(T value) const {
    Word<sizeof(T)> word{};
    word.put(value);
    GlobalSpace::store(address, word, is_inside);
    return value;
  }

  using Promoted = decltype(promoted(any<T>(), 0));
  SJ_INLINE operator Promoted() && { return get(); }
  SJ_INLINE CheckedAddress<T> operator&() const { return {(T*)address, is_inside, is_private}; }

  SJ_INLINE T operator=(Reference&& other) && { return set(other.get()); }
  template <class Other>
  SJ_INLINE T operator=(Reference<Other>&& other) && {
    return static_cast<Reference&&>(*this) = other.get();
  }

  template <class Value = T>
  SJ_INLINE T operator=(const Value& value) && {
    T element{};
    return set(element = value);
  }

  /// Replaces the element by change(element) in one step, since others may update it too, and gives the old
  /// one.
  template <class Change>
  SJ_INLINE T update(const Change& change) const {
    return is_inside ? update_atomically((T*)address, change) : T{};
  }

  template <class Value>
  SJ_INLINE void replace(const Value& value_from) const {
    update([&](T element) { return element = value_from(Replaced<T>{element}); });
  }

#define SJ_ASSIGNMENT(sign)                                            \
  template <class Value>                                               \
  SJ_INLINE T operator sign(const Value& value)&& {                    \
    const auto change = [&](T element) { return element sign value; }; \
    return change(update(change));                                     \
  }
  // clang-format off
  SJ_ASSIGNMENT(+=) SJ_ASSIGNMENT(-=) SJ_ASSIGNMENT(*=) SJ_ASSIGNMENT(/=)  SJ_ASSIGNMENT(%=)
  SJ_ASSIGNMENT(&=) SJ_ASSIGNMENT(|=) SJ_ASSIGNMENT(^=) SJ_ASSIGNMENT(<<=) SJ_ASSIGNMENT(>>=)
  // clang-format on
#undef SJ_ASSIGNMENT

  SJ_INLINE T operator++() && { return static_cast<Reference&&>(*this) += 1; }
  SJ_INLINE T operator--() && { return static_cast<Reference&&>(*this) -= 1; }
  SJ_INLINE T operator++(int) && {
    return update([](T element) { return T(element + 1); });
  }
  SJ_INLINE T operator--(int) && {
    return update([](T element) { return T(element - 1); });
  }
};

/// `&x[n]` of an operand that is only read. As in CuPy, it points into the memory and nothing is checked.
template <class Table>
struct Addresses {
  const Visit<Table>& visit;

  SJ_INLINE auto operator[](int64_t n) const {
    return (const typename Table::Value*)(visit.origin + visit.table->offset_of(position_of(n)));
  }
};

template <class Table, bool GivesValues = !Table::is_written>
struct Indexed {
  using T = typename Table::Value;
  const Visit<Table>& visit;

  // For CuPy's texts, which keep the pointers that these give. Strides count bytes.
  using index_t = long;
  static constexpr int ndim = Table::rank;
  mutable index_t numbers[2][ndim + 1];

  SJ_INLINE const index_t* shape() const {
    for (int axis = 0; axis < ndim; ++axis) numbers[0][axis] = extent(axis);
    return numbers[0];
  }
  SJ_INLINE const index_t* strides() const {
    for (int axis = 0; axis < ndim; ++axis) numbers[1][axis] = visit.table->strides.at[axis];
    return numbers[1];
  }
  SJ_INLINE Addresses<Table> addresses() const { return {visit}; }

  template <class Coordinate>
  SJ_INLINE decltype(auto) operator[](Coordinate* coordinates) const {
    return element_at(place_from(coordinates, Below<ndim>()));
  }

  SJ_INLINE int64_t extent(int64_t axis) const { return visit.table->extent(axis); }
  SJ_INLINE int64_t size() const { return visit.table->count; }

  template <class... Coordinate>
  SJ_INLINE bool contains(Coordinate... coordinates) const {
    return visit.table->holds(place_of(coordinates...));
  }

  template <class... Coordinate>
  SJ_INLINE decltype(auto) operator()(Coordinate... coordinates) const {
    return element_at(place_of(coordinates...));
  }

  template <class Coordinate>
  SJ_INLINE decltype(auto) operator[](Coordinate n) const {
    return element_at(position_of(n));
  }

  template <class Fallback, class... Coordinate>
  SJ_INLINE auto value_or(Fallback fallback, Coordinate... coordinates) const {
    if constexpr (is_same<Fallback, T>) {
      return contains(coordinates...) ? T(values()(coordinates...)) : fallback;
    } else {
      using Common = decltype(any<T>() + fallback);
      return contains(coordinates...) ? Common(values()(coordinates...)) : Common(fallback);
    }
  }

  template <class... Coordinate>
  SJ_INLINE T read_or_zero(Coordinate... coordinates) const {
    const auto place = place_of(coordinates...);
    return load_constant<sizeof(T)>(visit.origin + visit.table->offset_of(place),
                                    visit.table->holds(place) & visit.exists)
        .template get<T>();
  }

  /// For a place that is known to be in range.
  template <class... Coordinate>
  SJ_INLINE T at(Coordinate... coordinates) const {
    return value_at_offset(visit.table->exact_offset_of(place_of(coordinates...)));
  }
  SJ_INLINE T at_position(int64_t n) const {
    return value_at_offset(visit.table->exact_offset_of(position_of(n)));
  }

  /// The same operand, which gives values and no stand-ins even if it is written.
  SJ_INLINE Indexed<Table, true> values() const { return {visit}; }

  /// For a pass that runs opaque text only to reach a reduction.
  SJ_INLINE void drop_writes() const { visit.exists = false; }

 private:
  SJ_INLINE T value_at_offset(int64_t offset) const {
#ifdef SCALARJIT_CPU
    return T(*(const Either<is_same<T, bool>, uint8_t, T>*)(visit.origin + offset));
#else
    return load_constant<sizeof(T)>(visit.origin + offset, visit.exists).template get<T>();
#endif
  }

  template <class Coordinate, int... Axis>
  static SJ_INLINE auto place_from(Coordinate* coordinates, List<Axis...>) {
    return place_of(coordinates[Axis]...);
  }

  /// A value is const, so that assigning to it cannot compile.
  template <class Where>
  SJ_INLINE decltype(auto) element_at(const Where& place) const {
    const bool is_inside = visit.check(place);
    Byte* const address = visit.origin + visit.table->offset_of(place);
    if constexpr (!GivesValues) {
      return Reference<T>({(T*)address, is_inside, visit.table->is_private});
    } else if constexpr (Table::is_written) {
      return static_cast<const T>(GlobalSpace::load<sizeof(T)>(address, is_inside).template get<T>());
    } else {
      return static_cast<const T>(load_constant<sizeof(T)>(address, is_inside).template get<T>());
    }
  }
};

/// A table among a schedule's operands. Its values are visits.
template <class Table>
struct Visits {
  const Table* table;

  template <class Where>
  SJ_INLINE auto load(const Where& site) const {
    // The compiler must see that a private table is in shared memory.
    return load(site, table->is_private ? table->origin : from_now_on(table->origin),
                Below<Where::Cell::count>());
  }

  template <class Where, int Count>
  SJ_INLINE void store(const Where&, const Array<Visit<Table>, Count>& visits) const {
    report(visits, Below<Count>());
  }

  static constexpr bool prefetches = false;
  static constexpr int staged = 0;
  template <class Where>
  SJ_INLINE void prefetch(const Where&) const {}
  template <class Point>
  SJ_INLINE void move_origin(const Point&) {}

 private:
  template <class Where, int... E>
  SJ_INLINE Array<Visit<Table>, sizeof...(E)> load(const Where& site, Byte* origin, List<E...>) const {
    return {Visit<Table>{
        table, origin,
        site.exists && Where::Cell::template is_within<E>(site.room, typename Where::Ragged())}...};
  }

  template <int... E>
  SJ_INLINE void report(const Array<Visit<Table>, sizeof...(E)>& visits, List<E...>) const {
    const auto has_missed = [&](int e)
                                SJ_INLINE_LAMBDA { return visits.at[e].has_missed & visits.at[e].exists; };
    if (__builtin_expect((has_missed(E) | ...), false)) {
      constexpr int last = sizeof...(E) - 1;
      Miss first{};
      const auto note = [&](int e) SJ_INLINE_LAMBDA {
        const Miss own = visits.at[e].miss();
        first = {has_missed(e) ? own.axis : first.axis, has_missed(e) ? own.coordinate : first.coordinate};
      };
      (note(last - E), ...);
      table->report(first);
    }
  }
};

template <class Table>
SJ_INLINE Visits<Table> visits_to(const Table& table) {
  return {&table};
}

}  // namespace sj::detail

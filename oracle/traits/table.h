#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/operator.h"

// The one vocabulary for what a program does. docs/traits.md says what each trait means.
namespace viewsmith {

// A row of the table. Those that follow from an operator, a dtype or a pair of kinds come after the
// named ones, and the functions below give them.
enum class Trait : uint16_t {
#define TRAIT(enumerator, ...) enumerator,
#include "oracle/traits/named.def"
#undef TRAIT
  FirstUnnamed,
};

inline constexpr size_t kMaxTraits = 1536;

constexpr size_t index_of(Trait trait) { return static_cast<size_t>(trait); }

class TraitSet {
 public:
  TraitSet() = default;
  TraitSet(std::initializer_list<Trait> traits) {
    for (const Trait trait : traits) {
      add(trait);
    }
  }

  void add(Trait trait) { bits_[index_of(trait)] = true; }
  bool has(Trait trait) const { return bits_[index_of(trait)]; }
  bool has_all(const TraitSet& wanted) const { return (wanted - *this).empty(); }
  bool has_any(const TraitSet& wanted) const { return !(wanted & *this).empty(); }
  bool empty() const { return bits_.none(); }
  size_t size() const { return bits_.count(); }

  TraitSet operator|(const TraitSet& other) const { return TraitSet(bits_ | other.bits_); }
  TraitSet operator&(const TraitSet& other) const { return TraitSet(bits_ & other.bits_); }
  TraitSet operator-(const TraitSet& other) const { return TraitSet(bits_ & ~other.bits_); }
  bool operator==(const TraitSet&) const = default;

  std::vector<Trait> in_table_order() const;

  // Both in the order of the names, which is the one that users see and files keep.
  std::vector<Trait> sorted() const;
  std::vector<std::string> names() const;

 private:
  explicit TraitSet(const std::bitset<kMaxTraits>& bits) : bits_(bits) {}

  std::bitset<kMaxTraits> bits_;
};

// The part of a run that shows a trait. Each has a file in this folder.
enum class Topic : uint8_t { Boundary, Calls, Writes, Flow, Memory, Mechanisms, Caller };

enum class TraitTag : uint8_t {
  Essential,  // it has sites, so it can be taken away, and a finding can need it
  Telling,    // an essential that narrows a failure down, as "write" and "fill" do not
  Specific,   // a telling one that the minimizer never normalizes to: if it survives, it matters

  AboutReturns,  // how a failure is observed
  AboutOrder,    // of reads and writes
  Through,       // "write through" a view of some operator
  Dtype,
  JoinsDtypes,

  Counted,  // by novelty, statistics and libFuzzer
  Exotic,   // a counted one that compilers often refuse, or get wrong for that alone
  Pair,     // a counted one that relates two kinds of operator
};

// How to take an essential away.
enum class Remedy : uint8_t {
  Cut,         // replace the statement with an input that holds its result
  Drop,        // remove the statement and its users
  PlainInput,  // make the input contiguous, on a storage of its own
  Inline,      // put the body, or the branch that is taken, in the call's place
  LeaveBlock,  // run the statement outside its `with` block

  // These change `main`.
  NoLeaves,
  NoBackward,
  LastCall,   // drop the other calls
  CallAlike,  // lay the arguments of each call out as the first call's
  NoCallerWrites,
  ReturnTuple,

  // These change so little that the failure may well remain. Only trying tells.
  CloneInput,    // work on a copy of the input
  CloneOutput,   // return a copy
  FreshOperand,  // read a copy of the operand
  Swap,          // call another plain operator
};

struct TraitRow {
  std::string name;  // files hold those of essentials, so they never change
  Topic topic = Topic::Calls;
  uint32_t tags = 0;  // a bit for each TraitTag
  int weight = 0;     // how far an essential is from plain
  Remedy remedy = Remedy::Cut;
  SmallVector<Trait, 2> says;  // the essentials whose names are words of this one's
};

// By Trait.
std::span<const TraitRow> trait_table();
inline const TraitRow& row_of(Trait trait) { return trait_table()[index_of(trait)]; }

const TraitSet& traits_tagged(TraitTag tag);
const TraitSet& traits_about(Topic topic);

std::optional<Trait> find_trait(std::string_view name);

// Throws InternalError if a name is no trait.
TraitSet traits_named(const std::vector<std::string>& names);

// From the plainest to the least plain.
std::span<const DType> dtypes_by_plainness();

// Counted traits tell operators apart only by their kinds, which are positions in these lists.
using OperatorKind = size_t;
std::vector<std::string> view_kinds();
std::vector<std::string> write_kinds();

struct OperatorTraits {
  Trait trait{};
  std::optional<Trait> through;  // of a write through its view
  OperatorKind view = 0;
  OperatorKind write = 0;
  OperatorKind read = 0;  // what it does, if pure, with the elements that it reads
};

// The operator is one of the table.
const OperatorTraits& traits_of(const Operator& op);
inline Trait trait_of(const Operator& op) { return traits_of(op).trait; }

// Of an argument that is not its default, and of an operand.
std::optional<Trait> trait_of(const Parameter& parameter);
Trait trait_of(DType dtype);

Trait write_to(DType dtype);
Trait returns_written(OperatorKind view);

// How a write stands to a view, to an earlier write, or to a pure operator.
enum class Relation : uint8_t {
  Through,
  After,
  ReadBy,
  WritesBack,
  OverwritesSource,
  WritesResult
};
Trait related(OperatorKind write, Relation relation, OperatorKind other);

}  // namespace viewsmith

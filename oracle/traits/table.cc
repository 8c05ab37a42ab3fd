#include "oracle/traits/table.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/errors.h"

namespace viewsmith {
namespace trait_rows {
namespace {

using enum Remedy;
using enum Topic;

constexpr uint32_t bit(TraitTag tag) { return uint32_t{1} << static_cast<int>(tag); }

constexpr uint32_t kCommon = bit(TraitTag::Essential);
constexpr uint32_t kReturns = kCommon | bit(TraitTag::AboutReturns);
constexpr uint32_t kOrder = kCommon | bit(TraitTag::AboutOrder);
constexpr uint32_t kPlain = kCommon | bit(TraitTag::Telling);
constexpr uint32_t kSpecific = kPlain | bit(TraitTag::Specific);
constexpr uint32_t kTwoDtypes = kSpecific | bit(TraitTag::JoinsDtypes);
constexpr uint32_t kCounted = bit(TraitTag::Counted);
constexpr uint32_t kExotic = kCounted | bit(TraitTag::Exotic);

// A class of operators. One that no kind lists belongs to a kind by its family.
struct Kind {
  std::string_view name;
  std::array<std::string_view, 7> stems{};
  bool is_exotic = false;
};

// clang-format off
// An operator's weight is its place here; any other weighs more. The first few are not specific.
constexpr auto kPlainOperators = std::to_array<std::string_view>({
    "alias", "fill", "clone", "add", "copy", "slice", "select", "view", "t", "transpose", "permute",
    "mul", "split", "masked_fill", "contiguous"});
constexpr size_t kUnspecificOperators = 5;

// Parameters that change what an operator does, and not only where.
constexpr auto kTellingParameters = std::to_array<std::string_view>({
    "accumulate", "alpha", "diagonal", "dtype", "keepdim", "offset", "rounding_mode",
    "memory_format", "step"});

constexpr std::array kDtypeOrder{
    DType::Float32, DType::Int64, DType::Int32, DType::Float64, DType::Int16, DType::Int8,
    DType::UInt8, DType::Float16, DType::BFloat16, DType::Bool};

constexpr auto kViews = std::to_array<Kind>({
    {"slice", {"slice", "narrow"}}, {"select", {"select"}},
    {"reshape", {"view", "reshape", "view_as", "flatten", "unflatten", "squeeze", "unsqueeze"}},
    {"permute", {"permute", "transpose", "t", "movedim"}}, {"diagonal", {"diagonal"}},
    {"split", {"split", "split_with_sizes", "chunk", "unbind"}}, {"alias"},
    {"expand", {"expand", "expand_as"}, true}, {"unfold", {"unfold"}, true},
    {"as_strided", {"as_strided", "_reshape_alias", "slice_inverse"}, true},
    {"dtype view", {"view.dtype"}, true}, {"unsafe view", {"_unsafe_view", "unsafe_split"}, true}});
constexpr auto kWrites = std::to_array<Kind>({
    {"arithmetic"}, {"copy_"}, {"fill_"}, {"index_put_"}, {"scatter_"}, {"foreach"}, {"out="}});
constexpr auto kReads = std::to_array<Kind>({
    {"pointwise"}, {"clone", {"clone", "copy", "_to_copy"}}, {"flip or roll", {"flip", "roll"}},
    {"join", {"cat", "stack", "repeat"}},
    {"gather", {"index", "index_select", "gather", "take", "embedding", "masked_select"}},
    {"scatter"}, {"view scatter"}, {"reduction"}});

// By Relation.
constexpr auto kRelations = std::to_array<std::pair<std::string_view, std::span<const Kind>>>({
    {"through", kViews}, {"after", kWrites}, {"is read by", kReads}, {"writes back its own", kReads},
    {"overwrites the source of", kReads}, {"writes the result of", kReads}});
// clang-format on

template <class Items, class Item>
size_t place_in(const Items& items, const Item& item) {
  return static_cast<size_t>(std::ranges::find(items, item) - items.begin());
}

OperatorKind kind_of(std::span<const Kind> kinds, std::string_view stem,
                     std::string_view otherwise) {
  const auto listed = std::ranges::find_if(
      kinds, [&](const Kind& kind) { return std::ranges::count(kind.stems, stem) > 0; });
  return (listed != kinds.end() ? listed : std::ranges::find(kinds, otherwise, &Kind::name)) -
         kinds.begin();
}

std::vector<std::string> names_of(std::span<const Kind> kinds) {
  std::vector<std::string> names(kinds.size());
  std::ranges::transform(kinds, names.begin(), &Kind::name);
  return names;
}

std::string_view write_by_family(const Operator& op) {
  const bool moves_only = op.family == Family::Pointwise && !op.element;
  return op.form == Form::Out           ? "out="
         : op.family == Family::Foreach ? "foreach"
         : op.family == Family::Indexed ? (op.has(Tag::WritesByMask) ? "index_put_" : "scatter_")
         : moves_only                   ? (op.has(Tag::Copies) ? "copy_" : "fill_")
                                        : "arithmetic";
}

std::string_view read_by_family(Family family) {
  return family == Family::ViewCopy || family == Family::Composite ? "clone"
         : family == Family::ViewScatter                           ? "view scatter"
         : family == Family::Reduction                             ? "reduction"
         : family == Family::Indexed                               ? "scatter"
                                                                   : "pointwise";
}

class TraitTable {
 public:
  TraitTable() {
#define TRAIT(enumerator, ...) add({__VA_ARGS__});
#include "oracle/traits/named.def"
#undef TRAIT
    for (const DType dtype : kDTypes) {
      written.push_back(add({text("write to {}", dtype_name(dtype)), Flow, kCounted}));
      dtypes.push_back(add({std::string(dtype_name(dtype)), Calls, kSpecific | bit(TraitTag::Dtype),
                            3 + static_cast<int>(place_in(kDtypeOrder, dtype)), Drop}));
    }
    for (const Kind& view : kViews) {
      returned.push_back(add({text("returns {} of a written storage", view.name), Flow,
                              view.is_exotic ? kExotic : kCounted}));
    }
    for (const auto& [link, others] : kRelations) {
      for (const Kind& write : kWrites) {
        pairs.emplace_back();
        for (const Kind& other : others) {
          pairs.back().push_back(
              add({text("{} {} {}", write.name, link, other.name), Flow,
                   (other.is_exotic ? kExotic : kCounted) | bit(TraitTag::Pair)}));
        }
      }
    }
    for (const std::string_view name : kTellingParameters) {
      parameters.push_back(
          add({text("{}=", name), Calls, name == "dtype" ? kTwoDtypes : kSpecific, 5}));
    }
    for (const Operator& op : operators()) {
      add_operator(op);
    }
    ensure(rows.size() <= kMaxTraits, "there are more traits than kMaxTraits");
    for (size_t i = 0; i < rows.size(); ++i) {
      about[static_cast<size_t>(rows[i].topic)].add(static_cast<Trait>(i));
      for (size_t tag = 0; tag < tagged.size(); ++tag) {
        if ((rows[i].tags >> tag & 1U) != 0) {
          tagged[tag].add(static_cast<Trait>(i));
        }
      }
    }
  }

  std::vector<TraitRow> rows;
  std::map<std::string, Trait, std::less<>> by_name;
  std::vector<OperatorTraits> by_operator;
  std::vector<Trait> dtypes, written, returned, parameters;
  std::vector<std::vector<Trait>> pairs;  // by relation and write, and then by the other kind
  std::array<TraitSet, static_cast<size_t>(TraitTag::Pair) + 1> tagged;
  std::array<TraitSet, static_cast<size_t>(Caller) + 1> about;

 private:
  // Several operators give one row, and the first that has tags counts.
  Trait add(TraitRow row) {
    const auto [found, is_new] = by_name.emplace(row.name, static_cast<Trait>(rows.size()));
    if (TraitRow& kept = is_new ? rows.emplace_back() : rows[index_of(found->second)];
        kept.tags == 0) {
      kept = std::move(row);
    }
    return found->second;
  }

  // All forms of an operator share a trait, and a foreach has that of what it does to each item.
  void add_operator(const Operator& op) {
    const bool retypes = op.has(Tag::Retypes) && op.form == Form::Pure;
    const std::string name = retypes                        ? op.full_name
                             : op.family == Family::Foreach ? op.stem.substr(op.stem.rfind('_') + 1)
                             : op.family == Family::Metadata ? op.schema.name
                                                             : op.stem;
    const size_t plainness = place_in(kPlainOperators, name);
    const bool is_specific = plainness >= kUnspecificOperators;
    const bool is_indirect = op.family == Family::Composite || op.family == Family::ViewCopy ||
                             op.family == Family::Metadata;
    // `fill` stands for any write.
    const uint32_t tags = retypes          ? kTwoDtypes
                          : is_specific    ? kSpecific
                          : name == "fill" ? kCommon
                                           : kPlain;
    OperatorTraits& traits = by_operator.emplace_back(OperatorTraits{
        .trait = add({name, Calls, tags, static_cast<int>(plainness) + (is_indirect ? 20 : 0),
                      is_specific ? Cut : Swap}),
        .view = kind_of(kViews, name, "alias"),
        .write = kind_of(kWrites, op.stem, write_by_family(op)),
        .read = kind_of(kReads, op.stem, read_by_family(op.family))});
    if (op.family == Family::View || op.family == Family::Composite) {
      // "write through view" is taken: it stands for any view.
      const Trait through = add({"write through " + (name == "view" ? "view()" : name),
                                 Writes,
                                 tags | kSpecific | bit(TraitTag::Through),
                                 1,
                                 Cut,
                                 {Trait::Write, traits.trait}});
      traits.through = is_specific ? std::optional(through) : std::nullopt;
    }
  }
};

const TraitTable& table() {
  static const TraitTable built;
  return built;
}

}  // namespace
}  // namespace trait_rows

std::vector<Trait> TraitSet::in_table_order() const {
  std::vector<Trait> traits;
  for (size_t i = 0, count = size(); traits.size() < count; ++i) {
    if (bits_[i]) {
      traits.push_back(static_cast<Trait>(i));
    }
  }
  return traits;
}

std::vector<Trait> TraitSet::sorted() const {
  std::vector<Trait> traits = in_table_order();
  std::ranges::sort(traits, [](Trait a, Trait b) { return row_of(a).name < row_of(b).name; });
  return traits;
}

std::vector<std::string> TraitSet::names() const {
  std::vector<std::string> names;
  for (const Trait trait : sorted()) {
    names.push_back(row_of(trait).name);
  }
  return names;
}

std::span<const TraitRow> trait_table() { return trait_rows::table().rows; }

const TraitSet& traits_tagged(TraitTag tag) {
  return trait_rows::table().tagged[static_cast<size_t>(tag)];
}

const TraitSet& traits_about(Topic topic) {
  return trait_rows::table().about[static_cast<size_t>(topic)];
}

std::optional<Trait> find_trait(std::string_view name) {
  const auto& by_name = trait_rows::table().by_name;
  const auto found = by_name.find(name);
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

TraitSet traits_named(const std::vector<std::string>& names) {
  TraitSet traits;
  for (const std::string& name : names) {
    const std::optional<Trait> trait = find_trait(name);
    if (!trait) {
      fail<InternalError>("`{}` is no trait", name);
    }
    traits.add(*trait);
  }
  return traits;
}

std::span<const DType> dtypes_by_plainness() { return trait_rows::kDtypeOrder; }
std::vector<std::string> view_kinds() { return trait_rows::names_of(trait_rows::kViews); }
std::vector<std::string> write_kinds() { return trait_rows::names_of(trait_rows::kWrites); }
const OperatorTraits& traits_of(const Operator& op) {
  return trait_rows::table().by_operator[op.id];
}
Trait trait_of(DType dtype) { return trait_rows::table().dtypes[static_cast<size_t>(dtype)]; }
Trait write_to(DType dtype) { return trait_rows::table().written[static_cast<size_t>(dtype)]; }
Trait returns_written(OperatorKind view) { return trait_rows::table().returned[view]; }

std::optional<Trait> trait_of(const Parameter& parameter) {
  const std::vector<Trait>& all = trait_rows::table().parameters;
  const size_t place = trait_rows::place_in(trait_rows::kTellingParameters, parameter.name);
  return place < all.size() ? std::optional(all[place]) : std::nullopt;
}

Trait related(OperatorKind write, Relation relation, OperatorKind other) {
  return trait_rows::table()
      .pairs[static_cast<size_t>(relation) * trait_rows::kWrites.size() + write][other];
}

}  // namespace viewsmith

#include "fuzz/generator/catalog.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/ops/pointwise_table.h"

namespace viewsmith::generator {
namespace {

constexpr Recipe kAnyPointwise{"", draw_pointwise, 1};
constexpr Recipe kAnyFactory{"", draw_factory, 3};

const Recipe* find_recipe(std::string_view name) {
  for (const std::span<const Recipe> recipes :
       {view_recipes(), storage_recipes(), pointwise_recipes(), indexed_recipes(),
        rearrange_recipes()}) {
    const auto found = std::ranges::find(recipes, name, &Recipe::name);
    if (found != recipes.end()) {
      return &*found;
    }
  }
  return nullptr;
}

const Recipe& look_up(const Operator& op) {
  const Operator& pure = op.pure == nullptr ? op : *op.pure;
  for (const std::string_view name :
       {std::string_view(pure.full_name), std::string_view(op.stem)}) {
    if (const Recipe* found = find_recipe(name)) {
      return *found;
    }
  }
  if (op.family == Family::ViewCopy && pure.view != nullptr) {
    return look_up(*pure.view);
  }
  if (op.family == Family::Pointwise || op.family == Family::Foreach) {
    return kAnyPointwise;
  }
  if (op.family != Family::Factory) {
    fail<InternalError>("the generator has no recipe for {}", op.full_name);
  }
  return kAnyFactory;
}

bool reads_a_source(const Operator& op) {
  constexpr std::array<std::string_view, 4> kNotSources{"self", "index", "mask", "value"};
  return op.form == Form::Out || std::ranges::any_of(op.schema.parameters, [&](const auto& each) {
           return (each.type == ParameterType::Tensor || each.type == ParameterType::TensorList) &&
                  std::ranges::count(kNotSources, each.name) == 0;
         });
}

// Spares the reference most of the calls that it would refuse for their dtype.
bool takes_dtype(const Operator& op, DType dtype) {
  if (!op.element) {
    return true;
  }
  const PointwiseRow& row = pointwise_row(*op.element);
  const bool becomes_float = row.promotion == Promotion::ToFloat && dtype != DType::Bool &&
                             (op.form != Form::InPlace || op.schema.find("rounding_mode"));
  return row.computes_in(dtype) || becomes_float;
}

// The overloads of one stem in one form.
struct Group {
  const Recipe* recipe = nullptr;
  std::vector<const Operator*> overloads;
  bool has_source = false;
};

constexpr size_t kForms = 3;
constexpr size_t kFamilies = static_cast<size_t>(Family::Factory) + 1;

struct Catalog {
  std::vector<const Recipe*> recipes;  // by operator id
  std::vector<bool> reads_source;      // likewise
  std::array<std::vector<Group>, kFamilies * kForms> groups;

  static size_t shelf(Family family, Form form) {
    return static_cast<size_t>(family) * kForms + static_cast<size_t>(form);
  }

  Catalog() {
    for (const Operator& op : operators().first(literal_operator().id)) {
      const Recipe* recipe = recipes.emplace_back(&look_up(op));
      reads_source.push_back(reads_a_source(op));
      std::vector<Group>& peers = groups[shelf(op.family, op.form)];
      auto group = std::ranges::find_if(peers, [&](const Group& each) {
        return each.recipe == recipe && each.overloads.front()->stem == op.stem;
      });
      if (group == peers.end()) {
        group = peers.insert(group, {.recipe = recipe});
      }
      group->overloads.push_back(&op);
      group->has_source = group->has_source || reads_source.back();
    }
  }
};

const Catalog& catalog() {
  static const Catalog instance;
  return instance;
}

// resize_ and set_ have liberties of their own, and the other metadata writes share one.
bool may_change_metadata(const Builder& b, const Operator& op, const Variable& subject) {
  return (op.pure == nullptr || b.allows(Liberty::Metadata)) &&
         (!subject.object->is_input || b.allows(Liberty::MetadataOnInputs));
}

}  // namespace

const Recipe& recipe_of(const Operator& op) { return *catalog().recipes[op.id]; }

bool suits(const Builder& b, const Operator& op, const Variable& subject) {
  const Recipe& recipe = recipe_of(op);
  // With out=, the forms of `empty` make no new bytes.
  const bool is_granted =
      b.allows(recipe.needs) || (op.family == Family::Factory && op.form == Form::Out);
  return is_granted && subject.rank() >= recipe.least_rank &&
         (op.form != Form::Out || b.allows(Liberty::Out)) &&
         (op.family != Family::Metadata || may_change_metadata(b, op, subject)) &&
         takes_dtype(op, subject.dtype());
}

const Operator* choose_operator(Builder& b, Family family, Form form, const Variable& subject,
                                bool with_source) {
  const Catalog& all = catalog();
  const Group* group =
      b.dice.weighted(all.groups[Catalog::shelf(family, form)], [&](const Group& each) {
        if ((with_source && !each.has_source) || !suits(b, *each.overloads.front(), subject)) {
          return 0;
        }
        return form == Form::InPlace ? each.recipe->in_place_weight : each.recipe->weight;
      });
  if (group == nullptr) {
    return nullptr;
  }
  return *b.dice.weighted(group->overloads, [&](const Operator* op) {
    return with_source && !all.reads_source[op->id] ? 0 : 1;
  });
}

}  // namespace viewsmith::generator

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/operator.h"

namespace viewsmith {

using Rule = void (*)(Planner&);

// Collects the operator table. A row gives one pure overload's schema, and the calls chained to it
// derive the schemas of its other forms:
//   table.add("tril(Tensor self, SymInt diagonal=0) -> Tensor", rule).in_place().out("out");
class TableBuilder {
 public:
  // Applies to the rows that follow.
  void begin(Family family) { family_ = family; }

  // `OPTIONS` in a schema stands for the four parameters that every factory has.
  TableBuilder& add(std::string_view schema, Rule rule);
  TableBuilder& add(std::string_view schema, ViewRule rule);

  TableBuilder& computes(Element element);
  TableBuilder& takes_numbers();
  TableBuilder& through(std::string_view view);

  // Forms that share the row's rule. An in-place form keeps the overload name unless given one.
  TableBuilder& in_place(std::string_view overload = {});
  TableBuilder& out(std::string_view overload);

  // An out= form as PyTorch generates it: the pure result, copied into the resized `out`.
  TableBuilder& copied_out(std::string_view overload);

  // Adds the row of a view's `_copy` form, to which later calls then apply.
  TableBuilder& copy_form();

  // Links the rows to each other. Moving the result keeps those links valid.
  std::vector<Operator> finish();

 private:
  struct Links {
    std::optional<size_t> pure;
    std::optional<size_t> view;
  };

  Operator& add_form(const std::string& schema, Form form);

  std::vector<Operator> operators_;
  std::vector<Links> links_;
  size_t row_ = 0;
  Family family_ = Family::View;
};

// Every operator: the rows of table.cc and pointwise_table.cc.
std::vector<Operator> build_operator_table();
void add_pointwise_operators(TableBuilder& table);

}  // namespace viewsmith

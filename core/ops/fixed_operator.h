#pragma once

#include <string_view>

#include "core/ops/operator.h"

namespace viewsmith {

// An operator outside the table that every program may call.
struct FixedOperator : Operator {
  FixedOperator(Family its_family, std::string_view its_schema) {
    id = kOutsideTable;
    schema = parse_schema(its_schema);
    stem = schema.name;
    full_name = its_family == Family::Effect ? stem + ".default" : stem;
    family = its_family;
    pure = this;
  }
};

}  // namespace viewsmith

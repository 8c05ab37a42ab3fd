#include "targets/worker/program_data.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "core/program/effects.h"
#include "core/program/printer.h"
#include "core/program/syntax/value.h"
#include "dispatch/run.h"
#include "oracle/elements.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

// Arguments keep the order of their schema.
using Data = nlohmann::ordered_json;

template <class Items, class Convert>
Data list_data(const Items& items, Convert convert) {
  Data list = Data::array();
  for (const auto& item : items) {
    list.push_back(convert(item));
  }
  return list;
}

Data dims_data(const Dims& dims) {
  return list_data(dims, [](int64_t each) { return each; });
}

// A NaN's sign shows through view.dtype.
Data element_data(const Scalar& number) {
  if (!number.is_float()) {
    return number.category() == Category::Bool ? Data(number.truth()) : Data(number.integer());
  }
  const double real = number.real();
  return std::isfinite(real)
             ? Data(real)
             : Data(text("{}{}", std::signbit(real) ? "-" : "", std::isnan(real) ? "nan" : "inf"));
}

// 2.0 promotes otherwise than 2, and many parsers of JSON cannot tell them apart.
Data number_data(const Scalar& number) {
  return number.is_float() ? Data{{"float", element_data(number)}} : element_data(number);
}

Data recipe_data(const ViewRecipe& recipe) {
  Data view{{"base", recipe.base}};
  if (recipe.kind == ViewRecipe::Kind::Alias) {
    view["alias"] = true;
  } else if (recipe.kind == ViewRecipe::Kind::Slice) {
    view.update({{"dim", recipe.dim}, {"start", recipe.start}, {"end", recipe.end}});
  } else if (recipe.kind == ViewRecipe::Kind::Strided) {
    view["size"] = dims_data(recipe.size);
    view["stride"] = dims_data(recipe.stride);
    view["offset"] = recipe.offset;
  }
  return {{"view", std::move(view)}};
}

struct ArgumentData {
  const Program& program;
  const std::vector<std::string>& names;
  const Statement& statement;
  ParameterType type;

  Data named(Slot slot) const {
    return slot == kNoSlot ? Data() : Data{{"name", names[index_of(statement.operands[slot])]}};
  }

  Data operator()(None /*none*/) const { return nullptr; }
  Data operator()(TensorSlot tensor) const { return named(tensor.slot); }
  Data operator()(ListSlot whole) const { return named(whole.slot); }
  Data operator()(NumberSlot number) const { return named(number.slot); }
  Data operator()(const Dims& dims) const { return dims_data(dims); }
  Data operator()(const std::string& word) const { return word; }
  Data operator()(DType dtype) const { return dtype_name(dtype); }
  Data operator()(FunctionRef branch) const { return {{"function", program.at(branch).name}}; }

  Data operator()(const std::vector<Scalar>& numbers) const {
    return list_data(numbers, number_data);
  }

  Data operator()(const TensorSlots& tensors) const {
    return list_data(tensors.slots, [&](Slot slot) { return named(slot); });
  }

  Data operator()(const Scalar& number) const {
    switch (type) {
      case ParameterType::Bool:
        return number.truth();
      case ParameterType::Int:
        return number.integer();
      case ParameterType::Float:
        return number_data(number.real());
      default:
        return number_data(number);
    }
  }

  Data operator()(MemoryFormat format) const {
    return syntax::kMemoryFormatNames[static_cast<size_t>(format)];
  }

  Data operator()(const ViewRecipes& recipes) const {
    return type == ParameterType::Tensor ? recipe_data(recipes.front())
                                         : list_data(recipes, recipe_data);
  }
};

Data statement_data(const Program& program, const std::vector<std::string>& names,
                    const Statement& statement) {
  const Call* call = statement.call();
  const auto call_data = [&](const Schema& schema, size_t position) {
    Data arguments = Data::object();
    for (const Parameter& parameter : schema.parameters) {
      arguments[parameter.name] = std::visit(
          ArgumentData{program, names, statement, parameter.type}, call->arguments[position++]);
    }
    return Data{{"operator", schema.name},
                {"overload", schema.overload},
                {"arguments", std::move(arguments)}};
  };
  Data data;
  if (call == nullptr) {
    const Data list{{"name", names[index_of(statement.operands[0])]}};
    data = {{"operator", "getitem"},
            {"overload", "default"},
            {"arguments", {{"self", list}, {"index", std::get<Item>(statement.action).index}}}};
  } else {
    data = call_data(call->op->schema, 0);
    if (call->inner != nullptr) {
      data["inner"] = call_data(call->inner->schema, call->op->schema.parameters.size());
    }
  }
  const bool binds = statement.result && (call == nullptr || !call->op->schema.returns.empty());
  data["result"] = binds ? Data(names[index_of(*statement.result)]) : Data();
  if (statement.mode != GradMode::Enabled) {
    data["block"] = statement.mode == GradMode::NoGrad ? "no_grad" : "inference_mode";
  }
  return data;
}

Data function_data(const Program& program, const Function& function) {
  const std::vector<std::string> names = printed_names(function, program.functions);
  const auto name_of = [&](ValueId value) { return names[index_of(value)]; };
  Data data{{"parameters", list_data(function.parameters, name_of)}};
  data["body"] = list_data(function.body, [&](const Statement& statement) {
    return statement_data(program, names, statement);
  });
  data["returns"] = list_data(function.returns, name_of);
  for (const int64_t position : function.nones) {
    data["returns"].insert(data["returns"].begin() + position, nullptr);
  }
  return data;
}

Data callees_data(const Program& program) {
  Data callees = Data::object();
  for (const Function& function : callees_in(program)) {
    if (!function.op) {
      callees[function.name] = function_data(program, function);
    } else if (!function.is_fake) {
      const Schema& schema = function.op->schema;
      Data& data = callees[text("{}.{}", schema.name, schema.overload)];
      data = function_data(program, function);
      data["schema"] = schema.text;
    }
  }
  return callees;
}

Observation state_before_forward(Program program) {
  program.forward().body.clear();
  program.forward().returns.clear();
  Observation state = reference::run(program);
  // The reference shows no uninitialised memory, which `forward` may be about to fill.
  return state.status == Status::Ok ? std::move(state) : dispatch::run_program(program);
}

Data tensor_data(const ObservedTensor& tensor) {
  Data values = Data::array();
  for (int64_t position = 0, count = tensor.layout.numel(); position < count; ++position) {
    values.push_back(element_data(tensor.value(position)));
  }
  Data data{{"dtype", dtype_name(tensor.layout.dtype)}};
  data["size"] = dims_data(tensor.layout.size);
  data["stride"] = dims_data(tensor.layout.stride);
  data["offset"] = tensor.layout.offset;
  data["storage"] = tensor.storage;
  data["values"] = std::move(values);
  return data;
}

// Two equal views differ from one object passed twice once `t_` changes the first.
void mark_repeated_inputs(const Program& program, Data& inputs) {
  const Observation run = reference::run_recorded(program);
  ensure(run.record != nullptr, "only an ok program has a form as data");
  const std::vector<TensorState>& states = run.record->inputs;
  for (size_t i = 0; i < states.size(); ++i) {
    const auto first =
        std::ranges::find(states, states[i].object, &TensorState::object) - states.begin();
    if (std::cmp_less(first, i)) {
      inputs[i]["same_as"] = first;
    }
  }
}

Data arguments_data(const Program& program) {
  const Observation before = state_before_forward(program);
  Data data{{"inputs", list_data(before.inputs, tensor_data)}};
  if (before.storages.size() < before.inputs.size()) {
    mark_repeated_inputs(program, data["inputs"]);
  }
  data["storages"] = list_data(before.storages, hex_digits);
  return data;
}

}  // namespace

std::string program_data(const Program& program) {
  Data data = program.has_main() ? Data{{"main", function_data(program, program.inputs())}}
                                 : arguments_data(program);
  data["forward"] = function_data(program, program.forward());
  if (program.forward().returns_bare) {
    data["forward"]["returns_bare"] = true;
  }
  data["functions"] = callees_data(program);
  return data.dump(-1, ' ', true, Data::error_handler_t::replace);
}

}  // namespace viewsmith

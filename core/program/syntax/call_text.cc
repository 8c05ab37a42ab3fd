#include "core/program/syntax/call_text.h"

#include <algorithm>
#include <cmath>

#include "core/ops/autograd_function.h"
#include "core/ops/caller.h"
#include "core/ops/higher_order.h"
#include "core/program/syntax/strings.h"
#include "core/program/syntax/value.h"

namespace viewsmith::syntax {
namespace {

// A NaN's sign shows through view.dtype.
std::string print_number(const Scalar& number) {
  const bool negative_nan = std::isnan(number.real()) && std::signbit(number.real());
  return negative_nan ? "-torch.nan" : to_string(number);
}

std::string name_of(FunctionRef function, std::span<const Function> functions) {
  return function.position < std::ssize(functions) ? functions[function.position].name
                                                   : text("function_{}", function.position);
}

// Appends the arguments of a statement.
class ArgumentPrinter {
 public:
  ArgumentPrinter(std::string& out, const Statement& statement,
                  const std::vector<std::string>& names, std::span<const Function> functions)
      : out_(out),
        statement_(statement),
        call_(*statement.call()),
        names_(names),
        functions_(functions) {}

  void print(size_t position, bool by_keyword) {
    parameter_ = &call_.parameter(position);
    out_ += out_.back() == '(' ? "" : ", ";
    if (by_keyword) {
      out_.append(parameter_->name).append("=");
    }
    std::visit(*this, call_.arguments[position]);
  }

  // By position as far as needed, and then by keyword.
  void print_from(size_t first) {
    size_t positional = first;
    for (size_t i = first; i < call_.arguments.size(); ++i) {
      positional = !call_.parameter(i).keyword_only && !at_default(i) ? i + 1 : positional;
    }
    for (size_t i = first; i < call_.arguments.size(); ++i) {
      if (i < positional || !at_default(i)) {
        print(i, i >= positional);
      }
    }
  }

  void print_auto_functionalized() {
    out_ += spelled_name(*call_.inner);
    for (size_t i = 1; i < call_.arguments.size(); ++i) {
      const Parameter& parameter = call_.parameter(i);
      if (parameter.alias.written && std::holds_alternative<None>(call_.arguments[i])) {
        const bool is_list = parameter.type != ParameterType::Tensor;
        out_ += text(", _{}_{}=None", parameter.name, is_list ? "length" : "base_index");
      } else if (parameter.alias.written) {
        parameter_ = &parameter;
        (*this)(std::get<ViewRecipes>(call_.arguments[i]));
      } else if (!at_default(i)) {
        print(i, /*by_keyword=*/true);
      }
    }
    print(0, /*by_keyword=*/true);
  }

  void operator()(None /*none*/) { out_ += "None"; }
  void operator()(TensorSlot tensor) { out_ += name(tensor.slot); }
  void operator()(ListSlot whole) { out_ += name(whole.slot); }
  void operator()(NumberSlot number) { out_ += name(number.slot); }
  void operator()(const Dims& dims) { out_ += to_string(dims); }
  void operator()(const std::vector<Scalar>& numbers) { list(numbers, print_number); }
  void operator()(DType dtype) { out_.append("torch.").append(dtype_name(dtype)); }

  void operator()(const TensorSlots& tensors) {
    list(tensors.slots, [&](Slot slot) { return name(slot); });
  }

  void operator()(const Scalar& number) {
    if (parameter_->type == ParameterType::Bool) {
      out_ += to_string(Scalar(number.truth()));
    } else if (parameter_->type == ParameterType::Int) {
      out_ += std::to_string(number.integer());
    } else {
      out_ += print_number(number);
    }
  }

  void operator()(const std::string& word) {
    out_ += parameter_->type == ParameterType::Layout ? "torch." + word : string_literal(word);
  }

  void operator()(MemoryFormat format) {
    out_.append("torch.").append(kMemoryFormatNames[static_cast<size_t>(format)]);
  }

  void operator()(FunctionRef function) { out_ += name_of(function, functions_); }

  // These stand as several keyword arguments, each after a comma.
  void operator()(const ViewRecipes& recipes) {
    if (parameter_->type == ParameterType::Tensor) {
      print_recipe("_" + parameter_->name, recipes.front());
      return;
    }
    out_ += text(", _{}_length={}", parameter_->name, recipes.size());
    for (size_t i = 0; i < recipes.size(); ++i) {
      print_recipe(text("_{}_{}", parameter_->name, i), recipes[i]);
    }
  }

 private:
  bool at_default(size_t position) const {
    return call_.parameter(position).default_value == call_.arguments[position];
  }

  void print_recipe(const std::string& prefix, const ViewRecipe& recipe) {
    out_ += text(", {}_base_index={}", prefix, recipe.base);
    if (recipe.kind == ViewRecipe::Kind::Alias) {
      out_ += text(", {}_alias=True", prefix);
    } else if (recipe.kind == ViewRecipe::Kind::Slice) {
      out_ += text(", {0}_slice_dim={1}, {0}_slice_start={2}, {0}_slice_end={3}", prefix,
                   recipe.dim, recipe.start, recipe.end);
    } else if (recipe.kind == ViewRecipe::Kind::Strided) {
      out_ += text(", {0}_size={1}, {0}_stride={2}, {0}_storage_offset={3}", prefix,
                   to_string(recipe.size), to_string(recipe.stride), recipe.offset);
    }
  }

  std::string_view name(Slot slot) const {
    return slot == kNoSlot ? std::string_view("None") : names_[index_of(statement_.operands[slot])];
  }

  template <class Items, class Print>
  void list(const Items& items, Print print) {
    out_ += '[';
    append_separated(out_, items, print);
    out_ += ']';
  }

  std::string& out_;
  const Statement& statement_;
  const Call& call_;
  const std::vector<std::string>& names_;
  std::span<const Function> functions_;
  const Parameter* parameter_ = nullptr;
};

void append_nested(std::string& out, std::span<const Scalar> values,
                   std::span<const int64_t> size) {
  if (size.empty()) {
    out += print_number(values.front());
    return;
  }
  out += '[';
  const auto rows = static_cast<size_t>(size.front());
  for (size_t row = 0; row < rows; ++row) {
    const size_t row_length = values.size() / rows;
    out += row > 0 ? ", " : "";
    append_nested(out, values.subspan(row * row_length, row_length), size.subspan(1));
  }
  out += ']';
}

void append_literal(std::string& out, const Call& call) {
  const auto& values = call.get<std::vector<Scalar>>("values");
  const auto& size = call.get<Dims>("size");
  // Nested lists cannot show a dimension that follows an empty one.
  const auto empty = std::find(size.begin(), size.end(), 0);
  if (empty != size.end() && empty + 1 != size.end()) {
    ensure(call.op != &leaf_operator(), "a leaf has a size that no literal can spell");
    out += "aten.zeros.default(" + to_string(size);
  } else {
    ensure(numel(size) == std::ssize(values), "a literal's values do not match its size");
    out += "torch.tensor(";
    append_nested(out, values, span_of(size));
  }
  out += text(", dtype=torch.{}{})", dtype_name(call.get<DType>("dtype")),
              call.op == &leaf_operator() ? ", requires_grad=True" : "");
}

// A branch comes before its callers, so `functions` shrinks on the way down.
bool branches_take_tokens(const Call& cond, std::span<const Function> functions) {
  return std::ranges::any_of(cond.arguments, [&](const Argument& argument) {
    const auto* branch = std::get_if<FunctionRef>(&argument);
    if (branch == nullptr || branch->position >= std::ssize(functions)) {
      return false;
    }
    return std::ranges::any_of(functions[branch->position].body, [&](const Statement& statement) {
      const Call* call = statement.call();
      return call != nullptr && (call->op == &with_effects_operator() ||
                                 (call->op->family == Family::HigherOrder &&
                                  branches_take_tokens(*call, functions.first(branch->position))));
    });
  });
}

}  // namespace

void append_call(std::string& out, const Statement& statement,
                 const std::vector<std::string>& names, std::span<const Function> functions) {
  const Call& call = *statement.call();
  if (spells_values(*call.op)) {
    append_literal(out, call);
    return;
  }
  if (call.op == &saved_tensors_operator()) {
    out += spelled_name(*call.op);
    return;
  }
  const bool is_loop = call.op == &while_operator();
  const bool is_untraced =
      (is_loop || call.op == &cond_operator()) && branches_take_tokens(call, functions);
  if (is_untraced) {
    out.append(is_loop ? kUntracedLoop : kUntracedCond).append("(");
  } else if (call.op == &apply_operator()) {
    out.append(name_of(call.get<FunctionRef>("forward"), functions)).append(".apply(");
  } else {
    out.append(spelled_name(*call.op)).append("(");
  }
  ArgumentPrinter printer(out, statement, names, functions);
  if (call.op == &auto_functionalized_operator()) {
    printer.print_auto_functionalized();
  } else if (call.op == &with_effects_operator()) {
    printer.print(0, /*by_keyword=*/false);
    out.append(", ").append(spelled_name(*call.inner));
    printer.print_from(1);
  } else if (calls_forward(*call.op) || call.op == &apply_operator() || uses_context(*call.op)) {
    append_separated(out, statement.operands,
                     [&](ValueId value) { return names[index_of(value)]; });
  } else {
    printer.print_from(0);
  }
  out += call.op == &grad_operator() ? ", materialize_grads=True)"
         : is_loop && is_untraced    ? ", ())"
                                     : ")";
}

}  // namespace viewsmith::syntax

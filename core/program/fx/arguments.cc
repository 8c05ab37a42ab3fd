#include "core/program/fx/arguments.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/limits.h"
#include "core/program/fx/spellings.h"
#include "core/spelling.h"

namespace viewsmith::fx {
namespace {

using syntax::Expression;

// By position or by keyword. Null if it is left out or None.
const Expression* argument_of(const Expression& call, size_t position, std::string_view keyword) {
  auto found = std::ranges::find(call.items, keyword, &Expression::keyword);
  if (position < call.items.size() && call.items[position].keyword.empty()) {
    found = call.items.begin() + static_cast<std::ptrdiff_t>(position);
  }
  return found != call.items.end() && found->kind != Expression::Kind::None ? &*found : nullptr;
}

constexpr size_t kByKeyword = std::string_view::npos;

}  // namespace

void Arguments::add_placeholders(std::span<const Placeholder> placeholders) {
  std::vector<Described> loaded = read_loads();
  if (!dump_.loads.empty() && loaded.size() != placeholders.size()) {
    source_.fail(dump_.loads.front().offset, "`load_args` gives {} tensors, but the graph takes {}",
                 loaded.size(), placeholders.size());
  }
  for (size_t i = 0; i < placeholders.size(); ++i) {
    const auto& [name, annotation] = placeholders[i];
    if (loaded.empty() && !annotation) {
      source_.fail(name.offset,
                   "the dtype and size of {} are not given; add a `def inputs()` that returns the "
                   "arguments, or paste the output of print_readable(include_stride=True)",
                   quote(name.text));
    }
    all_.push_back(loaded.empty() ? read_annotation(source_, annotation.value_or(name))
                                  : std::move(loaded[i]));
    all_.back().name = name.text;
  }
}

bool Arguments::describes(const syntax::Assignment& attribute) const {
  return attribute.annotation || dump_.tensors.contains(attribute.value.text);
}

void Arguments::add_attribute(const std::string& name, const syntax::Assignment& attribute) {
  all_.push_back(attribute.annotation ? read_annotation(source_, *attribute.annotation)
                                      : read_made_tensor(dump_.tensors.at(attribute.value.text)));
  all_.back().name = name;
}

std::vector<Described> Arguments::read_loads() const {
  for (const Line& line : dump_.loads) {
    const std::string_view rest = source_.content().substr(line.offset);
    if (const size_t at = rest.substr(0, rest.find('\n')).find("reader.symint");
        at != std::string_view::npos) {
      fail_symbolic(source_, line.offset + at, "reader.symint");
    }
  }
  std::map<std::string, int64_t> storage_bytes;
  std::vector<Described> tensors;
  for (const Line& line : dump_.loads) {
    syntax::Lexer lexer(source_, line.offset, line.number);
    const syntax::Assignment statement = syntax::parse_assignment(lexer);
    const Expression& call = statement.value;
    const Expression* second =
        argument_of(call, 1, call.text == "reader.storage" ? "nbytes" : "shape");
    if (call.text == "reader.storage" && statement.targets.size() == 1 && second != nullptr) {
      storage_bytes[statement.targets[0].text] = read_count(*second);
    } else if (call.text == "reader.tensor" && second != nullptr) {
      Described& tensor = tensors.emplace_back(read_loaded_tensor(call));
      if (!storage_bytes.contains(tensor.storage)) {
        source_.fail(call.offset, "{} is no storage that is read above", quote(tensor.storage));
      }
      tensor.storage_bytes = storage_bytes[tensor.storage];
    } else {
      source_.fail(call.offset,
                   "a program's arguments are tensors, so `load_args` may call only "
                   "`reader.storage(hash, nbytes)` and `reader.tensor(storage, shape)`");
    }
  }
  return tensors;
}

Described Arguments::read_loaded_tensor(const Expression& call) const {
  const Expression* stride = argument_of(call, 2, "stride");
  const Expression* offset = argument_of(call, kByKeyword, "storage_offset");
  Described tensor{.offset = call.offset,
                   .dtype = read_dtype(argument_of(call, kByKeyword, "dtype")),
                   .size = read_dims(*argument_of(call, 1, "shape")),
                   .stride = stride != nullptr ? read_dims(*stride) : Dims(),
                   .storage_offset = offset != nullptr ? read_count(*offset) : 0,
                   .storage = call.items[0].text};
  settle_layout(source_, tensor, stride != nullptr);
  return tensor;
}

// self.register_buffer('name', tensor([1., 2.])), where a larger one is drawn by `torch.randn` or
// `torch.randint`; or self.name = torch.nn.Parameter(torch.randn([2, 3], dtype=torch.float32))
Described Arguments::read_made_tensor(const Line& line) const {
  syntax::Lexer lexer(source_, line.offset, line.number);
  lexer.knows_bare_floats = true;
  const std::string_view opening =
      source_.content().substr(line.offset, lexer.peek().offset - line.offset + 21);
  for (bool is_there = false; !is_there && !lexer.at(syntax::Token::Kind::Newline);) {
    is_there = lexer.take().text == (opening.ends_with("register_buffer(") ? "," : "(");
  }
  Expression call = syntax::parse_expression(lexer);
  Described tensor{.offset = call.offset,
                   .dtype = read_dtype(argument_of(call, kByKeyword, "dtype"))};
  if (call.text == "tensor" || call.text == "torch.tensor") {
    std::erase_if(call.items, [](const Expression& each) {
      return !each.keyword.empty() && each.keyword != "dtype";
    });
    call.text = "torch.tensor";
    tensor.literal = spell_expression(call);
    return tensor;
  }
  const Expression* size = argument_of(call, call.text == "torch.randn" ? 0 : 1, "size");
  if (!call.text.starts_with("torch.rand") || size == nullptr) {
    source_.fail(call.offset, "this is neither `tensor(...)` nor a random tensor of a given size");
  }
  tensor.size = read_dims(*size);
  settle_layout(source_, tensor, false);
  return tensor;
}

int64_t Arguments::read_count(const Expression& number) const {
  if (number.kind == Expression::Kind::Name) {
    fail_symbolic(source_, number.offset, number.text);
  }
  if (number.kind != Expression::Kind::Number || number.number.is_float() ||
      number.number.integer() < 0) {
    source_.fail(number.offset, "expected a whole number that is not negative");
  }
  return number.number.integer();
}

Dims Arguments::read_dims(const Expression& list) const {
  if (list.kind != Expression::Kind::List || std::cmp_greater(list.items.size(), kMaxRank)) {
    source_.fail(list.offset, "expected a tuple of at most {} numbers", kMaxRank);
  }
  Dims dims;
  for (const Expression& item : list.items) {
    dims.push_back(read_count(item));
  }
  return dims;
}

std::string Arguments::read_dtype(const Expression* dtype) const {
  constexpr std::string_view kTorch = "torch.";
  if (dtype == nullptr) {
    return "float32";
  }
  if (!dtype->text.starts_with(kTorch) || item_size_of(dtype->text.substr(kTorch.size())) == 0) {
    source_.fail(dtype->offset, "viewsmith cannot make up values of {}", quote(dtype->text));
  }
  return dtype->text.substr(kTorch.size());
}

}  // namespace viewsmith::fx

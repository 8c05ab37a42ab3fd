#include "dispatch/trace.h"

#include <array>
#include <unordered_map>

#include "dispatch/context.h"
#include "dispatch/run.h"
#include "dispatch/tracer.h"

namespace viewsmith::dispatch {
namespace {

std::string names_of(KeySet keys) {
  std::string names;
  for (; !keys.empty(); keys = keys.below(keys.highest())) {
    names += text("{}{}", names.empty() ? "" : ", ", key_name(keys.highest()));
  }
  return "{" + names + "}";
}

// Words all that a traced function could have read without making a call.
class GuardWriter {
 public:
  GuardWriter() {
    constexpr std::array kModes{"gradients enabled", "no_grad", "inference mode"};
    guards.push_back(text("{}, with keys {} included and {} excluded",
                          kModes[static_cast<size_t>(call_context().grad_mode)],
                          names_of(thread_keys().included), names_of(thread_keys().excluded)));
  }

  void add(const Tensor& tensor) {
    const size_t position = guards.size() - 1;
    const size_t object = first_seen_.emplace(&tensor.impl(), position).first->second;
    const size_t storage = first_seen_.emplace(&tensor.storage(), position).first->second;
    std::string sharing = text("a storage of its own, of {} bytes", tensor.storage().bytes());
    if (object != position) {
      sharing = text("the same object as argument {}", object);
    } else if (storage != position) {
      sharing = text("on the storage of argument {}", storage);
    }
    guards.push_back(text("argument {}: {}, keys {}, {}", position, to_string(tensor.layout()),
                          names_of(tensor.keys()), sharing));
    if (tensor.impl().origin.inference != Inference::Normal) {
      guards.back() += ", an inference tensor";
    }
  }

  std::vector<std::string> guards;

 private:
  std::unordered_map<const void*, size_t> first_seen_;
};

}  // namespace

std::vector<std::string> guards_for(TensorSpan arguments) {
  GuardWriter writer;
  for (const Tensor& argument : arguments) {
    writer.add(argument);
  }
  return std::move(writer.guards);
}

Trace::Trace(const TensorFunction& function, TensorSpan example) {
  GuardWriter writer;
  const auto capture = [&](const Tensor& tensor) {
    writer.add(tensor);
    captured_.push_back(tensor);
  };
  Tracer tracer(program_, {.fold_constants = true, .on_capture = capture});
  for (const Tensor& argument : example) {
    if (!(argument.keys() - kBackendKeys).empty()) {
      fail<InputError>("cannot trace on a tensor with keys {}; pass the tensors inside it",
                       names_of(argument.keys()));
    }
    writer.add(argument);
    tracer.add_parameter(argument);
  }
  Function forward = tracer.finish(function(example));
  program_.forward() = std::move(forward);
  drop_dead_code(program_);
  guards_ = std::move(writer.guards);
}

std::vector<Tensor> Trace::replay(TensorSpan arguments) const {
  std::vector<Tensor> all(arguments.begin(), arguments.end());
  all.insert(all.end(), captured_.begin(), captured_.end());
  const size_t parameters = program_.forward().parameters.size();
  if (all.size() != parameters) {
    fail<InputError>("the trace takes {} arguments, but {} were given",
                     parameters - captured_.size(), arguments.size());
  }
  const std::vector<std::string> found = guards_for(all);
  for (size_t i = 0; i < guards_.size(); ++i) {
    if (found[i] != guards_[i]) {
      fail<InputError>(
          "the trace does not hold here; trace again.\n  traced for {}\n  called for {}",
          guards_[i], found[i]);
    }
  }
  return run_function(program_, program_.forward(), all);
}

}  // namespace viewsmith::dispatch

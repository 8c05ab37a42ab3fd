#pragma once

#include "core/errors.h"
#include "core/ops/grad_mode.h"

namespace viewsmith::dispatch {

// What this thread's calls are made under.
struct CallContext {
  GradMode grad_mode = GradMode::Enabled;
  Location source;  // the statement that the calls come from, which a tracer records
  bool in_operator_body = false;
};

const CallContext& call_context();

// Sets the context until the scope ends.
class ContextScope {
 public:
  explicit ContextScope(const CallContext& context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

  // Changes it again, within the scope.
  void set(const CallContext& context);

  const CallContext& outer() const { return outer_; }

 private:
  CallContext outer_;
};

// `with torch.no_grad():` or `with torch.inference_mode():`.
class GradModeScope : ContextScope {
 public:
  explicit GradModeScope(GradMode mode)
      : ContextScope({stricter(mode, call_context().grad_mode), call_context().source,
                      call_context().in_operator_body}) {}
};

class SourceScope : ContextScope {
 public:
  explicit SourceScope(Location source)
      : ContextScope({call_context().grad_mode, source, call_context().in_operator_body}) {}
};

}  // namespace viewsmith::dispatch

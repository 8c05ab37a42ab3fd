#include "dispatch/context.h"

#include <utility>

namespace viewsmith::dispatch {
namespace {

thread_local CallContext current_context;

}  // namespace

const CallContext& call_context() { return current_context; }

ContextScope::ContextScope(const CallContext& context)
    : outer_(std::exchange(current_context, context)) {}

ContextScope::~ContextScope() { current_context = outer_; }

void ContextScope::set(const CallContext& context) { current_context = context; }

}  // namespace viewsmith::dispatch

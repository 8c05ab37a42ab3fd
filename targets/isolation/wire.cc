#include "targets/isolation/wire.h"

#include "core/observation.h"
#include "oracle/mismatch.h"

namespace viewsmith {

// These are found by Wire through their arguments, and so cannot be in the unnamed namespace.

void transfer(Wire& wire, TensorSlots& list) { wire(list.slots); }

void transfer(Wire& wire, Call& call) {
  uint16_t id = wire.reading() ? 0 : call.op->id;
  wire(id, call.arguments);
  call.op = &operators()[id];
}

void transfer(Wire& wire, Statement& statement) {
  wire(statement.action, statement.operands, statement.result, statement.location);
}

void transfer(Wire& wire, Function& function) {
  wire(function.name, function.parameters, function.body, function.returns, function.value_names);
}

void transfer(Wire& wire, Mismatch& mismatch) {
  wire(mismatch.kind, mismatch.place, mismatch.position, mismatch.other, mismatch.expected,
       mismatch.actual);
}

void transfer(Wire& wire, ObservedTensor& tensor) {
  Layout& layout = tensor.layout;
  wire(layout.dtype, layout.size, layout.stride, layout.offset, tensor.storage, tensor.elements);
}

void transfer(Wire& wire, Observation& observation) {
  wire(observation.status, observation.message, observation.statement, observation.inputs,
       observation.outputs, observation.storages, observation.inexact);
}

void Wire::field(Program& program) { field(program.functions); }

void Wire::bytes(void* data, size_t count) {
  if (count == 0) {
    return;
  }
  if (!reading_) {
    written_.append(static_cast<const char*>(data), count);
    return;
  }
  ensure(count <= rest_.size(), "a message between processes is cut short");
  std::memcpy(data, rest_.data(), count);
  rest_.remove_prefix(count);
}

}  // namespace viewsmith

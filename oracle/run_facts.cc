#include "oracle/run_facts.h"

#include <utility>

#include "core/ops/higher_order.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

std::vector<std::string> name_tensors(const Listing& listing, const RunRecord& record) {
  enum class Quality : uint8_t { Unnamed, Item, Inner, Name, Parameter };
  std::vector<std::string> names(record.origins.size());
  std::vector<Quality> qualities(names.size());
  const auto offer = [&](TensorId tensor, Quality quality, std::string name) {
    const auto index = index_of(tensor);
    if (quality > qualities[index]) {
      qualities[index] = quality;
      names[index] = std::move(name);
    }
  };

  std::optional<StatementRef> previous;
  int64_t item = 0;
  for (const Event& event : record.events) {
    const Statement* statement =
        event.kind == Event::Kind::Bind ? &listing.at(event.statement) : nullptr;
    if (statement == nullptr || !statement->result) {
      continue;
    }
    item = std::exchange(previous, event.statement) == event.statement ? item + 1 : 0;
    const std::string& name = listing.name(event.statement.function, *statement->result);
    if (statement->call() != nullptr && statement->call()->op->schema.returns_many()) {
      offer(event.tensor.object, Quality::Item,
            text("{}[{}]", name, item + leading_nones(*statement->call())));
    } else {
      // The caller's name for a result beats the one that it had in a branch or a body, or where
      // it was returned.
      const Program& program = listing.program();
      const bool is_bare_result = program.forward().returns_bare &&
                                  listing.in_forward(event.statement) &&
                                  program.forward().returns.front() == statement->result;
      const bool inner =
          event.statement.function + 2 < std::ssize(program.functions) || is_bare_result;
      offer(event.tensor.object, inner ? Quality::Inner : Quality::Name, name);
    }
  }
  const Program& program = listing.program();
  const auto forward = static_cast<int32_t>(program.functions.size() - 1);
  const std::vector<ValueId>& parameters = program.forward().parameters;
  for (size_t i = 0; i < record.inputs.size(); ++i) {
    // In `main`, a parameter's name would not tell the calls apart.
    offer(record.inputs[i].object, record.calls.size() > 1 ? Quality::Inner : Quality::Parameter,
          listing.name(forward, parameters[i % parameters.size()]));
  }
  return names;
}

}  // namespace

RunFacts::RunFacts(const Program& program, Observation recorded)
    : listing(program),
      observation(std::move(recorded)),
      graph(observation.record),
      names(name_tensors(listing, graph.record())) {}

std::optional<AliasGraph::Node> RunFacts::node_at(Place place) const {
  const auto& side =
      place.part == Place::Part::Input ? graph.record().inputs : graph.record().outputs;
  if ((place.part != Place::Part::Input && place.part != Place::Part::Output) ||
      static_cast<size_t>(place.index) >= side.size()) {
    return std::nullopt;
  }
  return graph.last(side[place.index].object);
}

bool RunFacts::is_mutation(const AliasGraph::Access& write) const {
  const Call* call = listing.at(write.statement).call();
  const RunRecord& record = graph.record();
  return write.event >= record.events.data() + record.set_up_events && call != nullptr &&
         call->op->form != Form::Pure;
}

std::string_view RunFacts::step_name(AliasGraph::Node node) const {
  const Operator& step = *listing.at(graph[node].origin).call()->op;
  return &step == &aten<"view.dtype">() ? step.full_name : step.schema.name;
}

std::unique_ptr<RunFacts> run_for_facts(const Program& program) {
  Observation observation = reference::run_recorded(program);
  return observation.record ? std::make_unique<RunFacts>(program, std::move(observation)) : nullptr;
}

std::string place_text(Place place) {
  if (place.part == Place::Part::Run) {
    return "the run";
  }
  return text("{} {}",
              place.part == Place::Part::Input    ? "input"
              : place.part == Place::Part::Output ? "output"
                                                  : "input storage",
              place.index);
}

}  // namespace viewsmith

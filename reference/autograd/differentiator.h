#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/autograd/graph.h"
#include "reference/autograd/taping.h"
#include "reference/runner.h"

namespace viewsmith::reference {

// The domain of the machine in which an element is a number and a place on a tape. Beside the tape
// it keeps eager's graph of calls and its version counters, to raise where eager does.
class Differentiator final : public Runner {
 public:
  explicit Differentiator(RunRecord* log = nullptr) : Runner(log), log_(log) {}

  Results execute(const Call& call, Tensors tensors) override;

  // For a generator: a call counts as inexact if a backward pass through it would not have one
  // right answer, and with the second, if it writes a tensor that has been saved.
  bool wants_clean_backward = false;
  bool keeps_saved_tensors = false;

 private:
  // A node that the call in hand will add, for those of its slots that are written or returned.
  struct Pending {
    GraphNode node;
    SmallVector<Slot, 2> slots;
    SmallVector<size_t, 2> saved_results;
    SmallVector<Slot, 2> late_operands;  // an earlier member of the foreach call writes them
  };

  // A tensor's elements at one moment.
  struct Places {
    Layout layout;              // contiguous
    std::vector<TapePlace> of;  // by row-major position
    bool requires_grad = false;
  };

  // A call of an `autograd.Function`. Its outputs have no edges on the tape: its `backward` runs
  // when a sweep has come down to them.
  struct Applied {
    struct Saved {
      TensorPtr tensor;
      TensorPtr copy;  // gives the true gradient if the tensor is written later
      int64_t version = 0;
    };

    FunctionRef backward;
    TapePlace first_place = 0;
    std::vector<Places> arguments;
    std::vector<Places> outputs;
    std::vector<Saved> saved;
  };

  // differentiator.cc: calls that have a plan.
  void follow_call(const Call& call, Tensors tensors) override;
  void accept_call(const Call& call, Tensors tensors) override;
  void complete(Observation& observation) override;
  void run_loop(const steps::Compute& step) override;
  std::shared_ptr<Storage> copy_storage(const Tensor& source) override;

  bool has_gradients_enabled() const;
  bool should_record(const Call& call, Tensors tensors) const;
  void check_gradient_use(const Call& call, Tensors tensors);
  void plan_nodes(const Call& call, Tensors tensors);
  std::optional<Pending> plan_node(const Call& call, Tensors tensors, std::optional<size_t> member);
  void plan_saving(const Call& call, Tensors tensors, std::optional<size_t> member,
                   std::string_view differentiated, Pending& pending) const;
  void give_variable(const Call& call, Slot result);
  void follow_metadata(const Call& call, Tensor& tensor) const;

  // calls.cc: the others.
  Results make_leaf(const Call& call);
  Results run_opaque(const Call& call, Tensors tensors);
  Results run_while(const Call& call, Tensors tensors) override;

  // functions.cc: subclasses of `autograd.Function`.
  Results run_apply(const Call& call, Tensors tensors) override;
  static Places places_of(const Tensor& tensor);
  Obstacle check_outputs(Tensors tensors, const Results& outputs, const Context& context) const;
  void save_for_backward(const Context& context, Applied& applied, GraphNode& node);
  Places start_history(Tensor& output, bool is_dirty, NodeId node, size_t event);
  void run_backward(const Applied& applied, Sweep& sweep);
  void pass_on(const Tensor& gradient, const Places& argument, const Applied& applied,
               Sweep& sweep) const;

  // backward.cc
  Results differentiate(const Call& call, Tensors tensors);
  Graph::Passage pass_graph(Tensors roots, Tensors leaves);
  void seed(Sweep& sweep, const Tensor& root, const Tensor* weight) const;
  TensorPtr make_gradient(const Sweep& sweep, const Places& tensor);
  void log_gradients(const Sweep& sweep, Tensors leaves, Tensors gradients);

  RunRecord* log_;
  Tape tape_;
  Taping taping_{tape_};
  Graph graph_;
  std::map<NodeId, Applied> applied_;
  int open_branches_ = 0;  // eager saves nothing inside one

  // Of the call in hand.
  bool records_ = false;
  bool bumps_ = false;
  Layout old_layout_;  // of its first tensor
  std::vector<Pending> pending_;

  std::string overwritten_;
  std::optional<StatementRef> overwritten_at_;
  std::string convention_;
  std::vector<ObservedTensor> gradients_;
};

}  // namespace viewsmith::reference

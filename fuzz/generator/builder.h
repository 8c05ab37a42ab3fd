#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/generator/generator.h"
#include "fuzz/generator/policy.h"
#include "reference/session.h"

namespace viewsmith::generator {

// A tensor object, as the reference has it now.
struct Object {
  TensorId id{};
  StorageId storage{};
  Layout layout;
  bool overlaps_itself = false;
  bool is_input = false;
};

// A name for an object in the function that is being built.
struct Variable {
  Object* object = nullptr;
  ValueId name{};
  Variable* root = nullptr;  // where its chain of views starts; itself if it is no view
  bool used = false;
  bool scaffold = false;   // an index, mask or constant: nothing to write to or to return
  bool read_only = false;  // a parameter that the function must not write, nor any view of it

  const Layout& layout() const { return object->layout; }
  const Dims& size() const { return object->layout.size; }
  DType dtype() const { return object->layout.dtype; }
  int64_t rank() const { return object->layout.rank(); }
  int64_t numel() const { return object->layout.numel(); }
  StorageId storage() const { return object->storage; }
};

using Variables = Handles<Variable*>;

// How a tensor comes to require grad, if it does.
enum class History : uint8_t { None, Leaf, Computed };

// A tensor of `main`, as it was before the first call.
struct Source {
  Variable* tensor = nullptr;
  ValueId name{};
  History history = History::None;
  Dims size;
  DType dtype = DType::Float32;
};

// Whether the two have a byte in common. Either may be null.
bool overlap(const Variable* a, const Variable* b);
bool overlaps_any(const Variable* tensor, const Variables& others);

// Appends statements to a program while the reference runs them. A call that the reference rejects,
// that lacks an operand, leaves the scope or has no room left gives null and changes nothing, so a
// failure passes through a run of calls without a check after each.
class Builder {
 public:
  // The scope, if there is one, comes from spell_out() and outlives the builder.
  Builder(Choices& choices, int ops, bool with_mechanisms, int64_t most_elements, bool records,
          const Scope* scope = nullptr, CallerKind caller = {});

  // For a function that `caller` will pass these tensors to. It works on replicas of them, so a
  // function that is given up leaves no trace.
  Builder(Builder& caller, const Variables& arguments, const std::vector<bool>& writable);

  Dice dice;
  const Policy policy;

  // How many operands are being computed, one for the sake of another.
  int nesting = 0;

  bool in_custom_operator = false;

  // Of a `main`: the tensors that the first arguments are views of, and all leaves.
  std::vector<Source> sources;
  Variables leaves;

  // How many calls lead from `forward` to this function.
  int depth() const { return depth_; }

  // The program that holds every branch and custom operator.
  Program& library() { return *library_; }

  // The block around the statements that follow. Gives the one before.
  GradMode set_mode(GradMode mode);
  GradMode mode() const { return mode_; }
  GradMode effective_mode() const { return stricter(callers_mode_, mode_); }

  bool allows(Trait trait) const { return policy.allows(trait); }

  // Whether to aim for the trait now.
  bool takes(Trait trait, int percent) { return allows(trait) && dice.chance(percent); }

  // Whether a scope limits the calls. It never does those of `inputs`.
  bool is_confined() const { return scope_ != nullptr && in_forward_; }

  bool may_use(DType dtype) const { return scope_ == nullptr || scope_->dtypes.has(dtype); }
  bool may_call(const Operator& op) const { return !is_confined() || scope_->operators.has(op); }
  bool may_call(const Operator& op, DType dtype) const {
    return !is_confined() || (may_call(op) && may_use(dtype) && !scope_->excluded.has(op, dtype));
  }

  DType pick_dtype();

  // One that the program may call. If there is none, one that it may not.
  const Operator& pick_operator(std::initializer_list<const Operator*> operators);
  const Operator& pick_operator(const Menu<const Operator*>& menu);

  // The layouts that a pure call would give; none if eager refuses it.
  SmallVector<Layout, 2> predict(const BoundCall<Variable*>& bound) const;

  // The statements that `forward` still lacks. A habit under way may overdraw it a little.
  int64_t room() const;

  // The results, or what it wrote. Of a list, it names `most_items` adjacent items.
  static constexpr int64_t kEveryItem = 1024;
  Variables emit(BoundCall<Variable*> bound, int64_t most_items = 1);

  template <class... Args>
  Variable* call(const Operator& op, Args&&... arguments) {
    const Variables results = emit(BoundCall<Variable*>(op, std::forward<Args>(arguments)...));
    return results.empty() ? nullptr : results.front();
  }

  // Fills the tensor even if there is no room.
  void force_fill(Variable* tensor);

  // The inputs and the latest variables. Forgetting the others keeps the cost linear.
  const std::vector<Variable*>& visible() const { return visible_; }

  // A visible variable, in proportion to `weigh(variable)`; null if all weigh nothing.
  template <class Weigh>
  Variable* pick(Weigh weigh) {
    Variable* const* found = dice.weighted(visible_, [&](Variable* each) { return weigh(*each); });
    return found == nullptr ? nullptr : *found;
  }

  std::deque<Variable>& variables() { return variables_; }

  // The destinations of all writes, and of those that nothing has read since.
  const std::vector<Variable*>& written() const { return written_; }
  const std::vector<Variable*>& unread() const { return unread_; }

  // A recent unread write that overwriting `destination` would wipe out, or null.
  Variable* unread_within(const Variable* destination) const;

  const reference::Session& session() const { return session_; }

  // The second holds for a view of a leaf too.
  bool requires_grad(const Variable& tensor) const {
    return policy.caller.makes_leaves && session_.requires_grad(tensor.object->id);
  }
  bool is_leaf(const Variable& tensor) const {
    return policy.caller.makes_leaves && session_.is_leaf(tensor.object->id);
  }

  // The first of `count` numbers that recent tensors have not been given.
  int64_t take_numbers(int64_t count);

  void begin_forward(const Variables& arguments);
  Variables parameters();

  // Nothing, in the rare case that the observation is not ok and exact.
  std::optional<Generated> finish(const std::vector<Variable*>& outputs);

  Function finish_callee(std::string name, const Variables& results);

  // In place of finish(): goes on in `main`, after its first call, and gives that call's results.
  Variables end_forward(const std::vector<Variable*>& outputs, bool returns_bare);
  Variables call_forward(const Variables& arguments);
  Program finish_main(const Variables& outputs);

 private:
  Function& function() { return in_forward_ ? program_.forward() : program_.inputs(); }
  StatementRef next_place();
  int64_t slack() const { return room() + overdraft_; }
  bool may_write(const BoundCall<Variable*>& bound) const;
  bool is_in_scope(const BoundCall<Variable*>& bound) const;
  Variables replicate(const Builder& caller, const Variables& arguments);
  void hide_views_from(size_t first);
  Object* object_for(TensorId id);
  void refresh(Object& object);
  Variable* add_variable(Object* object, ValueId name, const Variables& operands);
  Variables note_accesses(const BoundCall<Variable*>& bound);
  Variables name_items(ValueId list, const Handles<TensorId>& items, int64_t most_items,
                       const Variables& operands);

  const Scope* scope_;
  int ops_;
  int overdraft_;
  bool in_forward_ = false;
  bool is_after_forward_ = false;
  size_t block_start_ = 0;  // the first variable of the `with` block in hand
  int64_t next_number_ = 1;
  int depth_ = 0;
  GradMode mode_ = GradMode::Enabled;
  GradMode callers_mode_ = GradMode::Enabled;
  Program program_;
  Program* library_ = &program_;
  std::shared_ptr<RunRecord> record_;  // null unless it is wanted
  reference::Session session_{record_.get(), policy.caller.makes_leaves};
  std::deque<Object> objects_;
  std::vector<Object*> objects_by_id_;
  std::deque<Variable> variables_;
  std::deque<Variable> callers_variables_;  // while `forward` is being built
  std::vector<Variable*> visible_;
  std::vector<Variable*> written_;
  std::vector<Variable*> unread_;
};

}  // namespace viewsmith::generator

#include "oracle/explain.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "oracle/gradient_path.h"
#include "oracle/run_facts.h"

namespace viewsmith {
namespace {

using Node = AliasGraph::Node;
using Access = AliasGraph::Access;

constexpr size_t kMostStepsNamed = 4;
constexpr size_t kMostLinesCited = 12;
constexpr size_t kMostStatementsTraced = 16;
constexpr size_t kMostOperandsTraced = 8;

std::string contrast(const Mismatch& mismatch) {
  return text("expected {}, got {}", mismatch.expected, mismatch.actual);
}

// For a mismatch of the whole run, or one whose place the alias graph does not have.
std::string plain_sentence(const Mismatch& mismatch) {
  switch (mismatch.kind) {
    case MismatchKind::Crash:
      return "the target crashed: " + mismatch.actual;
    case MismatchKind::Hang:
      return "the target did not finish: " + mismatch.actual;
    case MismatchKind::Exception:
      return "eager runs this program, but the target raised: " + mismatch.actual;
    case MismatchKind::Impure:
      return "the target's graph is not pure: " + mismatch.actual;
    default:
      return text("{}: {}", place_text(mismatch.place), contrast(mismatch));
  }
}

// Words one mismatch, and gathers the statements that its sentence rests on.
class Explanation {
 public:
  Explanation(const RunFacts& run, const Mismatch& mismatch)
      : run_(run), graph_(run.graph), mismatch_(mismatch) {}

  std::string render() {
    const std::string opening = sentence();
    return opening + cited_lines();
  }

 private:
  std::string sentence() {
    const Place place = mismatch_.place;
    if (mismatch_.kind == MismatchKind::Effects) {
      return printed_line();
    }
    if (place.part == Place::Part::Storage && mismatch_.position &&
        static_cast<size_t>(place.index) < run_.observation.storages.size()) {
      return hidden_byte(*mismatch_.position);
    }
    const std::optional<Node> node = run_.node_at(place);
    if (!node || mismatch_.other.value_or(Place{}).part == Place::Part::Storage) {
      return plain_sentence(mismatch_);
    }
    if (const std::optional<Node> other = run_.node_at(mismatch_.other.value_or(Place{}))) {
      return sharing(*node, *other);
    }
    if (mismatch_.position && *mismatch_.position < graph_[*node].layout.numel()) {
      const std::optional<GradientPath> path =
          mismatch_.kind == MismatchKind::Gradient
              ? find_gradient_path(graph_.record(), graph_[*node], *mismatch_.position)
              : std::nullopt;
      return path ? gradient(*node, *path) : element(*node, *mismatch_.position);
    }
    const Node base = cite_chain(*node);
    if (mismatch_.kind == MismatchKind::Gradient) {
      const ByteRange all{0, required_bytes(graph_[*node].layout)};
      return text("{}: {}; {}", subject(*node, place), history(base, all), contrast(mismatch_));
    }
    return text("{} has its {} from line {}; {}", subject(*node, place),
                mismatch_.kind == MismatchKind::Layout ? "layout" : "dtype and size",
                line(graph_[*node].origin), contrast(mismatch_));
  }

  std::string element(Node node, int64_t position) {
    const AliasGraph::Tensor& tensor = graph_[node];
    const ByteRange bytes = element_bytes(tensor.layout, position);
    const Node base = cite_chain(node);
    std::string opening =
        subject(node, mismatch_.place, index_text(element_index(tensor.layout.size, position)));
    opening += base == node ? ":" : text(" is {};", within(base, bytes));
    return text("{} {}; {}", opening, history(base, bytes), contrast(mismatch_));
  }

  // "`g[1]` (output 0) is the gradient of `w[1]`, which goes into `x[1]` (line 9, gradient 6), ..."
  std::string gradient(Node node, const GradientPath& path) {
    const auto at = [](const Layout& layout, int64_t position) {
      return index_text(element_index(layout.size, position));
    };
    const Node leaf = graph_.last(path.leaf);
    cite_chain(leaf);
    cite_chain(node);
    std::string story = text(
        "{} is the gradient of {}, ",
        subject(node, mismatch_.place, at(graph_[node].layout, mismatch_.position.value_or(0))),
        name(leaf, at(graph_[leaf].layout, path.position)));
    if (path.elements.empty()) {
      story += path.is_reached ? "which is itself differentiated"
                               : "on which nothing that is differentiated depends";
    }
    bool branches = path.has_other_readers;
    for (size_t i = 0; i < path.elements.size(); ++i) {
      const PathElement& step = path.elements[i];
      const Node written = graph_.last(step.write->tensor.object);
      cited_.push_back(step.write->statement);
      cite_chain(written);
      if (i < kMostStepsNamed || i + 1 == path.elements.size()) {
        story += text("{}{} {} (line {}, gradient {})",
                      i == 0                ? "which goes"
                      : i > kMostStepsNamed ? ", ... then"
                                            : ", then",
                      branches ? " above all into" : " into",
                      name(written, at(step.write->tensor.layout, step.position)),
                      line(step.write->statement), step.gradient);
      }
      branches = step.has_other_readers;
    }
    return text("{}; {}", story, contrast(mismatch_));
  }

  std::string printed_line() {
    const std::vector<StatementRef>& printers = graph_.record().printers;
    const int64_t position = mismatch_.position.value_or(0);
    if (position >= std::ssize(printers)) {
      return text("the target printed too much: after the {} lines that eager prints, got {}",
                  printers.size(), mismatch_.actual);
    }
    cited_.push_back(printers[position]);
    return text("printed line {} comes from line {}; {}", position + 1, line(printers[position]),
                contrast(mismatch_));
  }

  std::string hidden_byte(int64_t byte) {
    const int32_t storage = mismatch_.place.index;
    const Node base = graph_.tensors_on(graph_.record().observed_storages[storage]).front();
    const int64_t width = item_size(storage_dtypes(run_.observation)[storage]);
    const int64_t first = byte - byte % width;
    cite_chain(base);
    return text("{} lies outside every input; {}; {}", within(base, {first, first + width}),
                history(base, {byte, byte + 1}), contrast(mismatch_));
  }

  std::string sharing(Node node, Node other) {
    const std::string first = subject(node, mismatch_.place);
    const std::string second = subject(other, mismatch_.other.value_or(Place{}));
    const Node base = cite_chain(node);
    const Node other_base = cite_chain(other);
    if (graph_[node].storage != graph_[other].storage) {
      return text(
          "{} shares memory with {}, but must not: their storages come from lines {} and {}", first,
          second, line(graph_[base].origin), line(graph_[other_base].origin));
    }
    return text("{} must share memory with {}, but does not: {}", first, second,
                node == other
                    ? "they are one object"
                    : text("they are {} parts of {}",
                           graph_.overlap(node, other) ? "overlapping" : "separate", name(base)));
  }

  // "element 1 of `pool`"
  std::string within(Node base, ByteRange bytes) const {
    const Layout& layout = graph_[base].layout;
    const int64_t width = item_size(layout.dtype);
    const bool is_own =
        is_contiguous(layout) && layout.offset == 0 && bytes.end <= required_bytes(layout);
    const std::string whole = (is_own ? "" : "the storage of ") + name(base);
    if (bytes.end - bytes.begin == width) {
      return text("element {} of {}", bytes.begin / width, whole);
    }
    return bytes.end - bytes.begin == 1
               ? text("byte {} of {}", bytes.begin, whole)
               : text("bytes {} to {} of {}", bytes.begin, bytes.end - 1, whole);
  }

  // How these bytes of the base's storage came to hold what eager leaves in them.
  std::string history(Node base, ByteRange bytes) {
    const StorageId storage = graph_[base].storage;
    const std::optional<Access> write = graph_.last_write(storage, bytes);
    if (write && run_.is_mutation(*write)) {
      const std::string last = mutation("wrote it", *write);
      return last + mutated_operand(write->statement);
    }
    const StatementRef origin = graph_[base].origin;
    std::string story = "`forward` never writes it";
    if (run_.listing.in_forward(origin)) {
      story = text("line {} computed it{}", line(origin), mutated_operand(origin));
      cite_operands(origin);
    }
    // A write nearby is the likeliest to have strayed.
    const std::vector<Access> writes = graph_.writes_to(storage);
    if (!writes.empty() && run_.is_mutation(writes.back())) {
      story += ", but " + mutation("wrote beside it", writes.back());
    }
    return story;
  }

  // "line 15 wrote it through `top` (a view by `view`, `split`)"
  std::string mutation(std::string_view deed, const Access& write) {
    cited_.push_back(write.statement);
    cite_chain(write.through);
    const std::vector<Node> chain = graph_.chain(write.through);
    const size_t first = chain.size() > kMostStepsNamed + 1 ? chain.size() - kMostStepsNamed : 1;
    std::string steps = first > 1 ? "..." : "";
    for (size_t i = first; i < chain.size(); ++i) {
      steps += text("{}`{}`", steps.empty() ? "" : ", ", run_.step_name(chain[i]));
    }
    return text("line {} {} through {}{}", line(write.statement), deed, name(write.through),
                steps.empty() ? "" : " (a view by " + steps + ")");
  }

  // A computed value is mostly wrong because an operand missed a mutation. Searches back from the
  // statement, nearest first, for a tensor that was read after one.
  std::string mutated_operand(StatementRef start) {
    std::vector<StatementRef> queue{start};
    for (size_t next = 0; next < queue.size(); ++next) {
      for (const Access& read : first_reads(queue[next])) {
        const std::optional<Access> write = graph_.write_seen_by(read);
        if (write && run_.is_mutation(*write)) {
          cited_.push_back(read.statement);
          cite_chain(read.through);
          return text(", from {}, which {}", name(read.through), mutation("wrote", *write));
        }
        if (write && queue.size() < kMostStatementsTraced &&
            std::ranges::find(queue, write->statement) == queue.end()) {
          queue.push_back(write->statement);
        }
      }
    }
    return "";
  }

  std::vector<Access> first_reads(StatementRef statement) const {
    std::vector<Access> reads = graph_.reads_by(statement);
    reads.resize(std::min(reads.size(), kMostOperandsTraced));
    return reads;
  }

  void cite_operands(StatementRef statement) {
    for (const Access& read : first_reads(statement)) {
      cite_chain(read.through);
    }
  }

  // Cites the steps that lead to the node, and gives its base.
  Node cite_chain(Node node) {
    const std::vector<Node> chain = graph_.chain(node);
    for (const Node each : chain) {
      cited_.push_back(graph_[each].origin);
    }
    return chain.front();
  }

  // A long list keeps its start and its end.
  std::string cited_lines() {
    std::ranges::sort(cited_, [&](StatementRef a, StatementRef b) {
      return line(a) != line(b) ? line(a) < line(b) : stands_before(a, b);
    });
    cited_.erase(std::unique(cited_.begin(), cited_.end()), cited_.end());
    constexpr size_t kHalf = kMostLinesCited / 2;
    std::string lines;
    for (size_t i = 0; i < cited_.size(); ++i) {
      if (i == kHalf && cited_.size() > kMostLinesCited + 1) {
        lines += text("\n  ... {} more statements", cited_.size() - kMostLinesCited);
        i = cited_.size() - kHalf;
      }
      lines += text("\n  line {}: {}", line(cited_[i]), run_.listing.statement(cited_[i]));
    }
    return lines;
  }

  // "`top[0,1]` (output 0)"
  std::string subject(Node node, Place place, std::string_view index = "") const {
    return text("{} ({})", name(node, index), place_text(place));
  }

  std::string name(Node node, std::string_view index = "") const {
    const std::string& known = run_.names[static_cast<size_t>(graph_[node].object)];
    return known.empty() ? text("the result{} of line {}", index, line(graph_[node].origin))
                         : text("`{}{}`", known, index);
  }

  int32_t line(StatementRef statement) const { return run_.line(statement); }

  const RunFacts& run_;
  const AliasGraph& graph_;
  const Mismatch& mismatch_;
  std::vector<StatementRef> cited_;
};

}  // namespace

std::vector<std::string> explain_all(const Program& program, std::span<const Mismatch> mismatches) {
  const bool has_place = std::ranges::any_of(mismatches, [](const Mismatch& each) {
    return each.place.part != Place::Part::Run || each.kind == MismatchKind::Effects;
  });
  const std::unique_ptr<RunFacts> run = has_place ? run_for_facts(program) : nullptr;
  std::vector<std::string> explanations;
  explanations.reserve(mismatches.size());
  for (const Mismatch& mismatch : mismatches) {
    explanations.push_back(run ? Explanation(*run, mismatch).render() : plain_sentence(mismatch));
  }
  return explanations;
}

std::string explain(const Program& program, const Mismatch& mismatch) {
  return explain_all(program, {&mismatch, 1}).front();
}

}  // namespace viewsmith

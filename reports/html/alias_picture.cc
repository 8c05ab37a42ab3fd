#include <algorithm>

#include "reports/excerpt.h"
#include "reports/html/parts.h"
#include "reports/wording.h"

// Each storage is a tree of views, drawn from the top. Its text has a fixed width, so that boxes
// can be sized without measuring it.
namespace viewsmith::html {
namespace {

constexpr size_t kMostTensorsDrawn = 48;
constexpr size_t kLongestBoxLine = 44;
constexpr double kLetterWidth = 7.3;
constexpr double kLineHeight = 17;
constexpr double kBoxPadding = 10;
constexpr double kColumnGap = 16;
constexpr double kRowGap = 44;

struct BoxLine {
  std::string_view style;
  std::string words;
};

struct Box {
  std::vector<BoxLine> lines;
  std::string_view style;
  size_t depth = 0;
  double span = 0;        // the width of it and all its views
  double views_span = 0;  // that of its views alone
  double left = 0;        // of the span
  double top = 0;

  double width() const {
    size_t letters = 0;
    for (const BoxLine& line : lines) {
      letters = std::max(letters, line.words.size());
    }
    return static_cast<double>(letters) * kLetterWidth + 2 * kBoxPadding;
  }
  double height() const {
    return static_cast<double>(lines.size()) * kLineHeight + kBoxPadding + 2;
  }
  double middle() const { return left + span / 2; }
};

Box box_for(const AliasSketch::Tensor& tensor, const std::vector<Mismatch>& mismatches) {
  Box box{.style = tensor.writes.empty() ? "" : " written"};
  const auto add = [&](std::string_view style, const std::string& words) {
    box.lines.push_back({style, shortened(words, kLongestBoxLine)});
  };
  add("name", tensor.places.empty() ? tensor.name
                                    : text("{} ({})", tensor.name, places_text(tensor.places)));
  add("detail", tensor.shape);
  add("detail", tensor.placement);
  if (!tensor.source) {
    add("detail", "from " + steps_text({tensor.origin}));
  }
  if (!tensor.writes.empty()) {
    add("write", steps_text(tensor.writes));
  }
  const auto worst = std::ranges::find_first_of(mismatches, tensor.places, {}, &Mismatch::place);
  if (worst != mismatches.end()) {
    box.style = " wrong";
    add("fault", text("mismatch: {}", kind_name(worst->kind)));
  }
  return box;
}

std::string edge_label(const AliasSketch::Tensor& tensor) {
  return shortened(steps_text({tensor.origin}), kLongestBoxLine);
}

class TreePicture {
 public:
  // A view comes after its source, so the first `count` tensors are a tree too.
  TreePicture(const AliasSketch::Storage& storage, size_t count,
              const std::vector<Mismatch>& mismatches)
      : tensors_(storage.tensors) {
    for (size_t i = 0; i < count; ++i) {
      boxes_.push_back(box_for(tensors_[i], mismatches));
      boxes_[i].depth = tensors_[i].source ? boxes_[*tensors_[i].source].depth + 1 : 0;
    }
    place_columns();
    place_rows();
  }

  Markup draw(const std::string& description) const {
    Markup shapes;
    for (size_t i = 0; i < boxes_.size(); ++i) {
      shapes += tensors_[i].source ? draw_edge(boxes_[*tensors_[i].source], i) : Markup();
    }
    for (const Box& box : boxes_) {
      shapes += draw_box(box);
    }
    return markup(R"(<svg role="img" aria-label="{0}" width="{1:.0f}" height="{2:.0f}" )"
                  R"(viewBox="0 -2 {1:.0f} {2:.0f}">{3}</svg>)",
                  description, width_, height_ + 4, shapes);
  }

 private:
  void place_columns() {
    for (size_t i = boxes_.size(); i-- > 0;) {
      // The label of the edge into it needs room too.
      const double label = tensors_[i].source
                               ? static_cast<double>(edge_label(tensors_[i]).size()) * kLetterWidth
                               : 0;
      boxes_[i].span =
          std::max({boxes_[i].width() + kColumnGap, label + kColumnGap, boxes_[i].views_span});
      if (tensors_[i].source) {
        boxes_[*tensors_[i].source].views_span += boxes_[i].span;
      }
    }
    std::vector<double> next_left(boxes_.size());
    for (size_t i = 0; i < boxes_.size(); ++i) {
      double& next = tensors_[i].source ? next_left[*tensors_[i].source] : width_;
      boxes_[i].left = next;
      next += boxes_[i].span;
      next_left[i] = boxes_[i].middle() - boxes_[i].views_span / 2;
    }
  }

  void place_rows() {
    std::vector<double> tops(boxes_.size() + 1);
    for (const Box& box : boxes_) {
      tops[box.depth + 1] = std::max(tops[box.depth + 1], box.height() + kRowGap);
    }
    for (size_t depth = 1; depth < tops.size(); ++depth) {
      tops[depth] += tops[depth - 1];
    }
    for (Box& box : boxes_) {
      box.top = tops[box.depth];
      height_ = std::max(height_, box.top + box.height());
    }
  }

  Markup draw_edge(const Box& source, size_t view) const {
    const Box& box = boxes_[view];
    return markup(
        R"(<path class="edge" d="M{0:.1f} {1:.1f}V{2:.1f}H{3:.1f}v6m0 18V{4:.1f}m-4 -6l4 6l4 -6"/>)"
        R"(<text class="step" x="{3:.1f}" y="{5:.1f}">{6}</text>)",
        source.middle(), source.top + source.height(), box.top - kRowGap + 9, box.middle(),
        box.top - 1, box.top - 15, edge_label(tensors_[view]));
  }

  static Markup draw_box(const Box& box) {
    const double left = box.middle() - box.width() / 2;
    Markup shapes = markup(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="6"/>)",
                           left, box.top, box.width(), box.height());
    double baseline = box.top + 2;
    for (const BoxLine& line : box.lines) {
      baseline += kLineHeight;
      shapes += markup(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", line.style,
                       left + kBoxPadding, baseline, line.words);
    }
    return markup(R"(<g class="tensor{}">{}</g>)", box.style, shapes);
  }

  const std::vector<AliasSketch::Tensor>& tensors_;
  std::vector<Box> boxes_;
  double width_ = 0;
  double height_ = 0;
};

}  // namespace

Markup alias_picture(const AliasSketch& sketch, const std::vector<Mismatch>& mismatches) {
  Markup storages;
  size_t tensors = 0;
  for (size_t i = 0; i < sketch.storages.size(); ++i) {
    const AliasSketch::Storage& storage = sketch.storages[i];
    if (tensors < kMostTensorsDrawn) {
      const size_t count = std::min(storage.tensors.size(), kMostTensorsDrawn - tensors);
      storages +=
          markup(R"(<figure class="storage"><figcaption>storage {}: {}</figcaption>{}</figure>)", i,
                 counted(storage.bytes, "byte"),
                 TreePicture(storage, count, mismatches).draw(text("The views of storage {}", i)));
    }
    tensors += storage.tensors.size();
  }
  Markup picture = markup(R"(<div class="aliases">{}</div>)", storages);
  if (tensors > kMostTensorsDrawn) {
    picture += markup(R"(<p class="note">{} more tensors are left out. )"
                      "<code>viewsmith graph</code> draws them all.</p>",
                      tensors - kMostTensorsDrawn);
  }
  return picture;
}

}  // namespace viewsmith::html

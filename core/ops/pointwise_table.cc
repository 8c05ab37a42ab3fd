#include "core/ops/pointwise_table.h"

#include <array>
#include <string>

#include "core/ops/rules/rules.h"
#include "core/ops/table_builder.h"
#include "core/text.h"

namespace viewsmith {
namespace {

// One row for each Element, in its order.
constexpr std::array<PointwiseRow, kElementCount> kRows{{
    {"add", Element::Add, Signature::Scaled, kAnyDType, Promotion::Common, /*has_foreach=*/true},
    {"sub", Element::Sub, Signature::Scaled, kNumbers, Promotion::Common, /*has_foreach=*/true},
    {"mul", Element::Mul, Signature::Arithmetic, kAnyDType, Promotion::Common,
     /*has_foreach=*/true},
    {"div", Element::Div, Signature::Arithmetic, kFloats, Promotion::ToFloat},
    {"div", Element::DivTrunc, Signature::Rounded, kNumbers},
    {"floor_divide", Element::DivFloor, Signature::Arithmetic, kNumbers},
    {"remainder", Element::Remainder, Signature::ScalarEither, kNumbers},
    {"neg", Element::Neg, Signature::Unary, kNumbers, Promotion::None},
    {"abs", Element::Abs, Signature::Unary, kNumbers, Promotion::None},
    {"relu", Element::Relu, Signature::Unary, kNumbers, Promotion::None, /*has_foreach=*/false,
     /*copies_to_out=*/true},
    {"clamp", Element::Clamp, Signature::Clamp, kNumbers},
    {"minimum", Element::Minimum, Signature::TensorsOnly},
    {"maximum", Element::Maximum, Signature::TensorsOnly},
    {"addcmul", Element::Addcmul, Signature::Ternary, kNumbers},
    {"addcdiv", Element::Addcdiv, Signature::Ternary, kFloats},
    {"lerp", Element::Lerp, Signature::Lerp, kFloats, Promotion::Common, /*has_foreach=*/true},
    {"bitwise_and", Element::BitwiseAnd, Signature::ScalarEither, kBools | kIntegers},
    {"bitwise_or", Element::BitwiseOr, Signature::ScalarEither, kBools | kIntegers},
    {"bitwise_xor", Element::BitwiseXor, Signature::ScalarEither, kBools | kIntegers},
    {"bitwise_not", Element::BitwiseNot, Signature::Unary, kBools | kIntegers, Promotion::None},
    {"eq", Element::Eq, Signature::Comparison},
    {"ne", Element::Ne, Signature::Comparison},
    {"lt", Element::Lt, Signature::Comparison},
    {"le", Element::Le, Signature::Comparison},
    {"gt", Element::Gt, Signature::Comparison},
    {"ge", Element::Ge, Signature::Comparison},
    {"where", Element::Where, Signature::Where},
}};

constexpr bool has_every_element() {
  for (size_t i = 0; i < kRows.size(); ++i) {
    if (static_cast<size_t>(kRows[i].element) != i || kRows[i].name.empty()) {
      return false;
    }
  }
  return true;
}
static_assert(has_every_element(), "each Element needs a row, in the order of the enum");

// Writes out the overloads of one row.
class Overloads {
 public:
  Overloads(TableBuilder& table, const PointwiseRow& row) : table_(table), row_(row) {}

  void add_plain() {
    table_.begin(Family::Pointwise);
    switch (row_.signature) {
      case Signature::Unary:
        plain("", "Tensor self").in_place();
        row_.copies_to_out ? table_.copied_out("out") : table_.out("out");
        break;
      case Signature::Arithmetic:
      case Signature::Scaled:
        add_arithmetic();
        break;
      case Signature::Rounded:
        add_rounded();
        break;
      case Signature::ScalarEither:
      case Signature::Comparison:
        add_binary();
        break;
      case Signature::TensorsOnly:
        plain("", "Tensor self, Tensor other").out("out");
        break;
      case Signature::Ternary:
        plain("", "Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1");
        table_.in_place().out("out");
        break;
      case Signature::Clamp:
        plain("", "Tensor self, Scalar? min=None, Scalar? max=None", rules::clamp);
        table_.in_place().out("out");
        plain(".Tensor", "Tensor self, Tensor? min=None, Tensor? max=None", rules::clamp);
        table_.in_place().out("Tensor_out");
        break;
      case Signature::Lerp:
        plain(".Scalar", "Tensor self, Tensor end, Scalar weight").in_place().out("Scalar_out");
        plain(".Tensor", "Tensor self, Tensor end, Tensor weight").in_place().out("Tensor_out");
        break;
      case Signature::Where:
        plain(".self", "Tensor condition, Tensor self, Tensor other", rules::where).out("self_out");
        plain(".ScalarOther", "Tensor condition, Tensor self, Scalar other", rules::where);
        plain(".ScalarSelf", "Tensor condition, Scalar self, Tensor other", rules::where);
        plain(".Scalar", "Tensor condition, Scalar self, Scalar other", rules::where);
        break;
    }
  }

  void add_foreach() {
    table_.begin(Family::Foreach);
    if (row_.signature == Signature::Lerp) {
      listed("List", "Tensor[] tensors1, Tensor[] weights");
      listed("Scalar", "Tensor[] tensors1, Scalar weight");
      listed("ScalarList", "Tensor[] tensors1, Scalar[] weight");
      return;
    }
    listed("Scalar", "Scalar scalar");
    listed("List", "Tensor[] other" + keyword_alpha());
    listed("ScalarList", "Scalar[] scalars");
    if (row_.element != Element::Sub) {  // which PyTorch left out
      listed("Tensor", "Tensor other" + keyword_alpha());
    }
  }

 private:
  void add_arithmetic() {
    // floor_divide alone leaves its first overload unnamed.
    plain(row_.element == Element::DivFloor ? "" : ".Tensor",
          "Tensor self, Tensor other" + keyword_alpha());
    table_.takes_numbers().in_place("Tensor").out("out");
    plain(".Scalar", std::string("Tensor self, Scalar other") +
                         (row_.signature == Signature::Scaled ? ", Scalar alpha=1" : ""));
    table_.takes_numbers().in_place().copied_out("Scalar_out");
  }

  // The mode picks the element, so these count as division.
  void add_rounded() {
    plain(".Tensor_mode", "Tensor self, Tensor other, *, str? rounding_mode");
    table_.computes(Element::Div).takes_numbers().in_place().out("out_mode");
    plain(".Scalar_mode", "Tensor self, Scalar other, *, str? rounding_mode");
    table_.computes(Element::Div).takes_numbers().in_place().copied_out("Scalar_mode_out");
  }

  void add_binary() {
    plain(".Tensor", "Tensor self, Tensor other").in_place().out("Tensor_out");
    plain(".Scalar", "Tensor self, Scalar other").in_place().out("Scalar_out");
    if (row_.signature == Signature::ScalarEither) {
      plain(".Scalar_Tensor", "Scalar self, Tensor other").copied_out("Scalar_Tensor_out");
    }
  }

  std::string keyword_alpha() const {
    return row_.signature == Signature::Scaled ? ", *, Scalar alpha=1" : "";
  }

  TableBuilder& plain(std::string_view overload, std::string_view parameters,
                      Rule rule = rules::pointwise) {
    return table_.add(text("{}{}({}) -> Tensor", row_.name, overload, parameters), rule)
        .computes(row_.element);
  }

  void listed(std::string_view overload, std::string_view parameters) {
    table_.add(
        text("_foreach_{}.{}(Tensor[] self, {}) -> Tensor[]", row_.name, overload, parameters),
        rules::for_each_item);
    table_.computes(row_.element).in_place().copied_out(text("{}_out", overload));
  }

  TableBuilder& table_;
  const PointwiseRow& row_;
};

}  // namespace

const PointwiseRow& pointwise_row(Element element) { return kRows[static_cast<size_t>(element)]; }

void add_pointwise_operators(TableBuilder& table) {
  for (const PointwiseRow& row : kRows) {
    Overloads overloads(table, row);
    overloads.add_plain();
    if (row.has_foreach) {
      overloads.add_foreach();
    }
  }
}

}  // namespace viewsmith

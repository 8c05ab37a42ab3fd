#include <array>

#include "reports/excerpt.h"
#include "reports/html/parts.h"

namespace viewsmith::html {
namespace {

Markup grid_rows(const std::vector<StorageGrid::Row>& rows, std::string_view group,
                 std::string_view heading) {
  constexpr std::array<std::string_view, 4> kByMark{"blank", "plain", "written", "wrong"};
  Markup body;
  for (const StorageGrid::Row& row : rows) {
    Markup cells;
    for (const StorageGrid::Cell& cell : row.cells) {
      cells += markup(R"(<td class="{}">{}</td>)", kByMark[static_cast<size_t>(cell.mark)],
                      shortened(cell.text, 32));
    }
    const Markup side = &row != &rows.front()
                            ? Markup()
                            : markup(R"(<th class="group" scope="rowgroup" rowspan="{}">{}</th>)",
                                     rows.size(), heading);
    body +=
        markup(R"(<tr>{}<th scope="row">{}</th>{}</tr>)", side, shortened(row.label, 40), cells);
  }
  return rows.empty() ? Markup() : markup(R"(<tbody class="{}">{}</tbody>)", group, body);
}

}  // namespace

Markup storage_table(const StorageGrid& grid) {
  Markup numbers;
  for (int64_t column = 0; column < grid.columns; ++column) {
    numbers += markup(R"(<th scope="col">{}</th>)", grid.first + column);
  }
  std::string caption = text("storage {} as {}", grid.storage, dtype_name(grid.dtype));
  if (grid.columns < grid.length) {
    caption +=
        text(", elements {} to {} of {}", grid.first, grid.first + grid.columns - 1, grid.length);
  }
  if (grid.tensors_left_out > 0) {
    caption += text(", without {} of its tensors", grid.tensors_left_out);
  }
  return markup(R"(<div class="scroll"><table class="grid"><caption>{}</caption>)"
                R"(<thead><tr><th colspan="2">element</th>{}</tr></thead>{}{}{}</table></div>)",
                caption, numbers, grid_rows(grid.expected, "expected", "Expected"),
                grid_rows(grid.actual, "actual", "Actual"),
                grid_rows(grid.tensors, "views", "Covered by"));
}

}  // namespace viewsmith::html

#pragma once

#include <cstdint>
#include <set>
#include <string_view>

#include "oracle/alias_sketch.h"
#include "oracle/finding.h"
#include "oracle/storage_grid.h"
#include "reports/escaping.h"
#include "reports/report_files.h"

// The parts of report.html.
namespace viewsmith::html {

std::string_view style_sheet();

// charts.cc
Markup findings_over_time(const Summary& summary);
Markup coverage_table(const Coverage& coverage);

// finding.cc
Markup finding_section(const Summary& summary, const Finding& finding,
                       const Functionalizer& functionalize);
Markup status_badges(const Finding& finding);

// code.cc. Both mark the statements that stand for these lines of the finding's program.
Markup program_listing(const Program& program, const std::set<int32_t>& marked);
Markup functionalized_listing(const Program& pure, const std::set<int32_t>& marked);

// A target's graph, in which the lines that `other` lacks are marked.
Markup graph_listing(std::string_view graph, std::string_view other);

// alias_picture.cc
Markup alias_picture(const AliasSketch& sketch, const std::vector<Mismatch>& mismatches);

// storage_table.cc
Markup storage_table(const StorageGrid& grid);

}  // namespace viewsmith::html

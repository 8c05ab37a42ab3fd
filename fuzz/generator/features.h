#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/program/program.h"
#include "reference/reference.h"

namespace viewsmith {

// Something that a program does with aliases, as a position in feature_names().
using FeatureId = uint16_t;
inline constexpr size_t kMaxFeatures = 1024;

// First the items, such as "inputs overlap", then the pairs, such as "copy through slice".
std::span<const std::string> feature_names();
size_t item_feature_count();

// The features of any ok program, in ascending order, from the log of its run, after
// reference::fold_callees().
std::vector<FeatureId> alias_features(const Program& program, const reference::RunLog& log);

// Runs the reference for the log.
std::vector<FeatureId> alias_features(const Program& program);

}  // namespace viewsmith

#pragma once

#include <span>
#include <vector>

#include "targets/torch/session.h"

namespace viewsmith::pytorch {

// Runs the programs at a layer, as few functions as its profile allows. One program that raises
// costs its whole pack, so those that are likely to are tried alone first, and on the cheapest
// layer that can tell. A pack that fails though its parts do not gives its failure to its first
// member.
std::vector<Outcome> run_packed(Session& session, const std::string& layer,
                                std::span<const Program* const> programs,
                                Session::Route route = Session::Route::Full);

}  // namespace viewsmith::pytorch

#pragma once

#include <memory>

#include "cli/command.h"

namespace viewsmith::cli {

std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_functionalize_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_generate_command();
std::unique_ptr<Command> make_fuzz_command();
std::unique_ptr<Command> make_watch_command();
std::unique_ptr<Command> make_minimize_command();
std::unique_ptr<Command> make_merge_command();
std::unique_ptr<Command> make_capture_command();
std::unique_ptr<Command> make_prove_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_graph_command();
std::unique_ptr<Command> make_list_command();
std::unique_ptr<Command> make_bandwidth_command();

}  // namespace viewsmith::cli

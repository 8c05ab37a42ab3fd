#include <exception>
#include <memory>
#include <new>
#include <vector>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/terminal.h"
#include "core/errors.h"
#include "targets/worker/temporary_folder.h"

namespace viewsmith::cli {
namespace {

// In the order in which --help lists them.
std::vector<std::unique_ptr<Command>> make_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(make_run_command());
  commands.push_back(make_functionalize_command());
  commands.push_back(make_check_command());
  commands.push_back(make_generate_command());
  commands.push_back(make_fuzz_command());
  commands.push_back(make_watch_command());
  commands.push_back(make_minimize_command());
  commands.push_back(make_merge_command());
  commands.push_back(make_capture_command());
  commands.push_back(make_prove_command());
  commands.push_back(make_report_command());
  commands.push_back(make_graph_command());
  commands.push_back(make_list_command());
  commands.push_back(make_bandwidth_command());
  return commands;
}

Exit give_up(Exit exit, std::string_view cause) {
  die_if_pipe_is_closed();
  print_error(text("viewsmith: {}\n", cause));
  return exit;
}

Exit run_command_line(int argc, const char* const* argv) {
  try {
    const std::vector<std::unique_ptr<Command>> commands = make_commands();
    Command* command = choose_command(commands, argc, argv);
    if (command == nullptr) {
      return Exit::Clean;
    }
    clear_abandoned_folders();
    return command->run();
  } catch (const InputError& error) {
    return give_up(Exit::BadInput, error.what());
  } catch (const LimitError& error) {
    return give_up(Exit::BadInput, error.what());
  } catch (const InternalError& error) {
    return give_up(Exit::Failure, text("internal error, please report it: {}", error.what()));
  } catch (const std::bad_alloc&) {
    return give_up(Exit::Failure, "out of memory");
  } catch (const std::exception& error) {
    return give_up(Exit::Failure, error.what());
  }
}

}  // namespace
}  // namespace viewsmith::cli

int main(int argc, char** argv) {
  const viewsmith::cli::Exit exit = viewsmith::cli::run_command_line(argc, argv);
  viewsmith::cli::die_if_pipe_is_closed();
  return static_cast<int>(exit);
}

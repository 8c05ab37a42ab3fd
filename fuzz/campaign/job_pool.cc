#include "fuzz/campaign/job_pool.h"

#include <poll.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace viewsmith::campaign {
namespace {

constexpr int kPollMilliseconds = 50;

std::string_view activity_of(const Task& task) {
  if (std::holds_alternative<MinimizeTask>(task)) {
    return "minimizing";
  }
  if (std::holds_alternative<DiagnoseTask>(task)) {
    return "writing a report";
  }
  return std::holds_alternative<LearnTask>(task) ? "learning" : "checking";
}

}  // namespace

JobPool::JobPool(const CampaignOptions& options) : options_(options) {
  for (int i = 0; i < options.jobs; ++i) {
    members_.emplace_back(options, scratch_.path());
  }
}

bool JobPool::is_busy() const {
  return std::ranges::any_of(members_,
                             [](const Member& each) { return each.assignment.has_value(); });
}

std::string JobPool::activity() const {
  std::set<std::string_view> doings;
  for (const Member& member : members_) {
    if (member.assignment) {
      doings.insert(activity_of(member.assignment->task));
    }
  }
  std::string words;
  for (const std::string_view each : doings) {
    words += text("{}{}", words.empty() ? "" : " and ", each);
  }
  return words;
}

void JobPool::sleep_until_news() const {
  std::vector<pollfd> descriptors;
  for (const Member& member : members_) {
    descriptors.push_back({member.job.descriptor(), POLLIN, 0});
  }
  poll(descriptors.data(), descriptors.size(), kPollMilliseconds);
}

std::vector<Result> JobPool::answer_each(size_t count,
                                         const std::function<Task(size_t)>& make_task) {
  std::vector<Result> answers(count);
  std::map<Job*, size_t> running;
  for (size_t next = 0; next < count || !running.empty();) {
    for (Member& member : members_) {
      if (next < count && running.try_emplace(&member.job, next).second) {
        member.job.start(make_task(next++));
      }
    }
    if (options_.is_interrupted && options_.is_interrupted()) {
      return {};
    }
    sleep_until_news();
    std::erase_if(running, [&](const auto& each) {
      auto news = each.first->poll();
      Result* result = std::get_if<Result>(&news);
      if (result != nullptr) {
        answers[each.second] = std::move(*result);
      }
      return result != nullptr;
    });
  }
  return answers;
}

}  // namespace viewsmith::campaign

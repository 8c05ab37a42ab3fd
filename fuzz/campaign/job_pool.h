#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/job.h"
#include "fuzz/campaign/scheduler.h"
#include "targets/worker/temporary_folder.h"

namespace viewsmith::campaign {

// A campaign's jobs, and what each is doing.
class JobPool {
 public:
  struct Member {
    Member(const CampaignOptions& options, const std::string& scratch) : job(options, scratch) {}

    Job job;
    std::optional<Assignment> assignment;
  };

  // The options have no zeros left.
  explicit JobPool(const CampaignOptions& options);

  std::list<Member>& members() { return members_; }
  bool is_busy() const;

  // Such as "checking and minimizing".
  std::string activity() const;

  // Returns soon even if there is none, so that the caller can look at the clock.
  void sleep_until_news() const;

  // Shares `count` tasks among the jobs, which must be idle. None if the campaign is interrupted.
  std::vector<Result> answer_each(size_t count, const std::function<Task(size_t)>& make_task);

 private:
  const CampaignOptions& options_;
  TemporaryFolder scratch_;
  std::list<Member> members_;
};

}  // namespace viewsmith::campaign

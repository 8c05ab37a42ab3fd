#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "oracle/finding.h"

namespace viewsmith::campaign {

// A campaign's folder. Whenever the process is killed, every file and finding in it is whole.
class Output {
 public:
  // Throws InputError if the folder holds another campaign. With no name it takes the default, and
  // moves aside the campaign that it finds there.
  explicit Output(const std::string& folder);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  const std::string& folder() const { return folder_; }

  // Where the campaign before has gone, if it was moved.
  const std::string& moved_to() const { return moved_to_; }

  // A failing program lies in unsorted/ until a finding accounts for it.
  void keep_unsorted(uint64_t index, const Program& program);
  void drop_unsorted(uint64_t index);

  // Also removes the folders of findings that have joined others.
  void write(const Summary& summary);

 private:
  void claim();
  void write_finding(const Summary& summary, const Finding& finding);

  std::string folder_;
  std::string moved_to_;
  int lock_ = -1;
  std::map<std::string, std::string> written_;  // by id: what its files were made from
};

}  // namespace viewsmith::campaign

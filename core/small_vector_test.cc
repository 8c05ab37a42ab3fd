#include "core/small_vector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace viewsmith {
namespace {

template <class List, class T>
void edit_list(List& list, List& spare, unsigned edit, size_t number, const T& item) {
  const auto place = list.begin() + static_cast<std::ptrdiff_t>(number % (list.size() + 1));
  if (edit == 0) {
    list.push_back(list.empty() ? item : list.front());
  } else if (edit == 1) {
    list.resize(number);
  } else if (edit == 2) {
    list.resize(number, item);
  } else if (edit == 3) {
    list.assign(number, item);
  } else if (edit == 4) {
    list.insert(place, list.empty() ? item : list.back());
  } else if (edit == 5) {
    list.insert(place, 2, item);
  } else if (edit == 6) {
    list.insert(place, spare.begin(), spare.end());
  } else if (edit == 7) {
    list.erase(place, place == list.end() ? place : place + 1);
  } else if (edit == 8) {
    list = spare;
  } else if (edit == 9) {
    list = std::exchange(spare, List(number, item));
  } else if (edit == 10) {
    list.swap(spare);
  } else {
    spare = List(list);
  }
}

template <class T>
void expect_same_as_std_vector(T (*make_item)(int)) {
  std::mt19937 random(1);
  std::pair<SmallVector<T, 3>, SmallVector<T, 3>> ours;
  std::pair<std::vector<T>, std::vector<T>> theirs;
  for (int round = 0; round < 5000; ++round) {
    const unsigned edit = random() % 12;
    const size_t number = random() % 7;
    edit_list(ours.first, ours.second, edit, number, make_item(round));
    edit_list(theirs.first, theirs.second, edit, number, make_item(round));
    ASSERT_TRUE(std::ranges::equal(ours.first, theirs.first)) << "round " << round;
    ASSERT_TRUE(std::ranges::equal(ours.second, theirs.second)) << "round " << round;
    ASSERT_EQ(ours.first == ours.second, theirs.first == theirs.second);
    ASSERT_EQ(ours.first < ours.second, theirs.first < theirs.second);
  }
}

TEST(SmallVector, ActsAsAVectorOfPlainItems) {
  expect_same_as_std_vector<int64_t>([](int round) { return int64_t{round}; });
}

TEST(SmallVector, ActsAsAVectorOfItemsThatOwnMemory) {
  expect_same_as_std_vector<std::string>(
      [](int round) { return std::string(40, 'x') + std::to_string(round); });
}

TEST(SmallVector, RefusesAPositionPastTheEnd) {
  SmallVector<int, 2> list{1, 2, 3};
  EXPECT_EQ(list.at(2), 3);
  EXPECT_THROW(list.at(3), std::out_of_range);
}

}  // namespace
}  // namespace viewsmith

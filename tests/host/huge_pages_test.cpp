// sylvite_use_huge_pages moves a table where the system allows, and is harmless where it does not.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sylvite/sylvite.hpp>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace {

constexpr std::size_t kHugePage = 2 << 20;

std::size_t bytes_on_huge_pages() {
  std::ifstream summary("/proc/self/smaps_rollup");
  std::size_t kilobytes = 0;
  for (std::string word; summary >> word;) {
    if (word == "AnonHugePages:") summary >> kilobytes;
  }
  return kilobytes << 10;
}

class HugePages : public testing::Test {
 protected:
  // It starts off a page's edge, as malloc's memory does.
  HugePages()
      : mapped_(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        table_(static_cast<int*>(mapped_) + 16, kBytes / sizeof(int) - 16) {}
  ~HugePages() override {
    prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
    munmap(mapped_, kBytes);
  }

  // Whether the system, asked directly, moves memory that is in use.
  static bool system_collapses() {
    std::vector<char> memory(3 * kHugePage, 1);
    const std::size_t to_edge =
        kHugePage - reinterpret_cast<std::uintptr_t>(memory.data()) % kHugePage;
    constexpr int kCollapse = 25;
    return madvise(memory.data() + to_edge, kHugePage, kCollapse) == 0;
  }

  void fill_on_small_pages() {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    std::iota(table_.begin(), table_.end(), 0);
  }
  [[nodiscard]] bool is_unchanged() const {
    int next = 0;
    return std::ranges::all_of(table_, [&](int value) { return value == next++; });
  }
  [[nodiscard]] sylvite::View view() const { return {table_.data(), {std::ssize(table_)}}; }

  static constexpr std::size_t kBytes = 10 * kHugePage;
  void* mapped_;
  std::span<int> table_;
};

TEST_F(HugePages, ATableInUseMovesAndKeepsItsValues) {
  if (!system_collapses()) GTEST_SKIP() << "this system does not move memory to huge pages";
  fill_on_small_pages();
  prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
  const std::size_t before = bytes_on_huge_pages();
  sylvite::use_huge_pages(view());
  EXPECT_GE(bytes_on_huge_pages(), before + kBytes / 2);
  EXPECT_TRUE(is_unchanged());
}

TEST_F(HugePages, ARefusalIsNoError) {
  fill_on_small_pages();
  const std::size_t before = bytes_on_huge_pages();
  EXPECT_NO_THROW(sylvite::use_huge_pages(view()));
  EXPECT_EQ(bytes_on_huge_pages(), before);
  EXPECT_TRUE(is_unchanged());
}

TEST_F(HugePages, SmallEmptyReversedAndReadOnlyTablesAreTaken) {
  fill_on_small_pages();
  prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
  ASSERT_EQ(mprotect(mapped_, kBytes, PROT_READ), 0);
  const int* const first = table_.data();
  EXPECT_NO_THROW(sylvite::use_huge_pages({first, {3, 5}}));
  EXPECT_NO_THROW(sylvite::use_huge_pages({first, {0, 5}}));
  EXPECT_NO_THROW(sylvite::use_huge_pages({&table_.back(), {std::ssize(table_)}, {-1}}));
  EXPECT_TRUE(is_unchanged());
}

TEST_F(HugePages, NullIsRefusedByName) {
  EXPECT_EQ(sylvite_use_huge_pages(nullptr), SYLVITE_INVALID_ARGUMENT);
  EXPECT_STREQ(sylvite_last_error(), "use_huge_pages: table is null");
}

}  // namespace

#include "core/base/block_pool.h"
#include "core/base/mailbox.h"
#include "core/base/parallel.h"
#include "core/base/work_queue.h"
#include "core/platform/shared_library.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class Pool : public testing::Test {
 protected:
  static constexpr std::size_t kSlabBytes = 16 * BlockPool::kAlignment;

  int slabs_ = 0;
  BlockPool pool_{kSlabBytes, [this](std::size_t bytes) {
                    ++slabs_;
                    return BlockPool::Slab(new std::byte[bytes], [this](const std::byte* slab) {
                      delete[] slab;
                      --slabs_;
                    });
                  }};
};

TEST_F(Pool, BlocksNeverOverlapAndGapsGrowTogetherAgain) {
  Random random(1);
  std::vector<std::pair<BlockPool::Block, std::vector<std::byte>>> held(5);
  for (int turn = 0; turn < 500; ++turn) {
    auto& [block, content] = held[random() % held.size()];
    ASSERT_TRUE(std::equal(content.begin(), content.end(), block.get()));
    block.reset();
    content.assign(1 + random() % BlockPool::kAlignment * 2, static_cast<std::byte>(turn));
    block = pool_.take(content.size());
    std::ranges::copy(content, block.get());
  }
  held.clear();
  const BlockPool::Block whole = pool_.take(kSlabBytes);
  EXPECT_EQ(slabs_, 1);
  const BlockPool::Block more = pool_.take(1);
  EXPECT_EQ(slabs_, 2);
}

TEST_F(Pool, AHugeBlockTakesItsSlabWithIt) {
  BlockPool::Block huge = pool_.take(3 * kSlabBytes);
  EXPECT_EQ(slabs_, 2);
  huge.reset();
  EXPECT_EQ(slabs_, 1);
}

TEST(Mailbox, KeepsOnlyTheNewestAndGivesItEvenOnceClosed) {
  Mailbox<int> box;
  box.put(1);
  box.put(2);
  box.close();
  EXPECT_EQ(box.take({}), 2);
  EXPECT_EQ(box.take({}), std::nullopt);
}

TEST(ParallelJobs, DoEachOnceAndPassOnAFault) {
  std::array<std::atomic<int>, 7> counts{};
  parallel_jobs(counts.size(), [&](int job) { parallel_for(50, 1, [&](int) { ++counts[job]; }); });
  for (const std::atomic<int>& count : counts) EXPECT_EQ(count, 50);
  expect_refusal(
      [] {
        parallel_jobs(3, [](int job) {
          if (job == 2) throw InputError("the last");
        });
      },
      "the last");
}

TEST(ParallelLoops, PassOnTheFaultOfTheEarliestItemThoughItComesLast) {
  const auto fail = [](int item) {
    if (item == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    throw InputError(item == 0 ? "the first" : "another");
  };
  expect_refusal([&] { parallel_for(8, 1, fail); }, "the first");
  expect_refusal([&] { parallel_jobs(8, fail); }, "the first");
}

TEST(SharedLibrary, OneThatIsMissingIsNamed) {
  EXPECT_NE(platform::load_symbol("librayfit-mesh.so", "rayfit_calls"), nullptr);
  EXPECT_THAT([] { platform::load_symbol("librayfit-none.so", "rayfit_calls"); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("librayfit-none.so")));
}

TEST(WorkQueue, GivesResultsAndFaultsWithOrWithoutThreads) {
  for (const int threads : {0, 3}) {
    WorkQueue queue(threads, 1);
    auto thread = queue.submit([] { return std::this_thread::get_id(); });
    auto fault = queue.submit([]() -> int { throw InputError("no such frame"); });
    EXPECT_EQ(thread.get() == std::this_thread::get_id(), threads == 0);
    expect_refusal([&] { fault.get(); }, "no such frame");
  }
}

}  // namespace
}  // namespace rayfit

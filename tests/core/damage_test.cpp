#include "tests/core/support.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace rayfit {
namespace {

/// A short, repeatable run of the fuzz target, which is worth most under the sanitizers.
TEST(Damage, NoCutOrChangedByteGivesMoreThanAnInputError) {
  constexpr int kEach = 60;
  if (!exists(Path(RAYFIT_FUZZ_SEEDS))) GTEST_SKIP() << "the source tree is not here";
  const std::vector<Path> seeds = list_files(RAYFIT_FUZZ_SEEDS);
  ASSERT_GT(seeds.size(), 10);
  Random random(0);
  for (const Path& seed : seeds) {
    const std::string whole = read_head(seed, require_file(seed));
    for (int trial = 0; trial < kEach; ++trial) {
      std::string bytes = whole.substr(0, trial % 3 == 2 ? random() % whole.size() : whole.size());
      if (trial % 3 != 2 && trial > 0)
        bytes[random() % bytes.size()] = static_cast<char>(trial % 3 == 0 ? random() : '0' + random() % 10);
      EXPECT_NO_THROW(LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()))
          << seed << ", trial " << trial;
    }
  }
}

}  // namespace
}  // namespace rayfit

#include "core/results/identifiers.h"

#include "tests/core/support.h"

namespace rayfit {
namespace {

TEST(Replacements, TakeTheLongestTextAndAShortOneOnlyAsAWord) {
  Replacements names;
  for (const auto& [name, other] : {std::pair("Li", "1"), {"Mann", "2"}, {"Mannheim", "3"}}) names.add(name, other);
  EXPECT_EQ(names.in("Li_Mannheim Manns LiLeft Li4"), "1_3 2s 1Left 14");
  EXPECT_EQ(names.in("Liver"), "Liver");
  EXPECT_EQ(names.in("Manns Mann", "Manns Mann", true), "Manns 2");
}

using NamedFiles = InFolder;

TEST_F(NamedFiles, AreReplacedUnlessTheyCouldBeASentencesOwnWords) {
  for (const char* name : {"scan/Doe_1.dcm", "scan/12"}) write_file(file(name), "pixels");
  Replacements roles;
  roles.add_files(Source(file("scan")).listed_for(Listing::everything), "[CT]");
  EXPECT_EQ(roles.in("Doe_1.dcm is 12 mm from the scan"), "[CT] is 12 mm from the scan");
}

}  // namespace
}  // namespace rayfit

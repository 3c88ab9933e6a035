#include "core/case/remedies.h"
#include "core/io/text.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

Diagnostic refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    EXPECT_EQ(error.code(), name_of(diagnostic_of(error).code));
    return diagnostic_of(error);
  }
  return {};
}

TEST(Diagnostics, KeepTheirCodeAndTheInnermostFile) {
  const Diagnostic fault = refusal_of([] {
    naming("case.json", [] { at_place("views[1]", [] { throw Refusal({Code::no_camera, "it has none"}); }); });
  });
  EXPECT_EQ(fault.code, Code::no_camera);
  EXPECT_EQ(fault.place, "views[1]");
  EXPECT_EQ(fault.text(), "case.json: views[1]: it has none");
  const Diagnostic inner = refusal_of([] { naming("case.json", [] { require_file("absent.png"); }); });
  EXPECT_EQ(inner.code, Code::missing_file);
  EXPECT_EQ(inner.file, "absent.png");
  EXPECT_EQ(refusal_of([] { throw InputError("plain"); }).code, Code::bad_input);
}

TEST(Diagnostics, GainARemedyAsAClauseOrASentence) {
  const Remedies remedies = remedies_in_keys().with({{{Code::no_ct, "add {0}"}}});
  EXPECT_EQ(remedies.worded({Code::no_ct, "it has {none}", {"a {CT}"}}), "it has {none}; add a {CT}");
  EXPECT_EQ(remedies.worded({Code::no_ct, "It has none.", {"one"}}), "It has none. Add one.");
  EXPECT_EQ(remedies.worded({Code::mesh_as_volume, "a mesh"}), R"(a mesh; give it as "mesh")");
  EXPECT_EQ(remedies.worded(Diagnostic("nothing helps")), "nothing helps");
}

TEST(Diagnostics, EveryRemedyInKeysCanBeWordedAndNamesNoFlag) {
  for (const auto& [code, remedy] : remedies_in_keys().of_diagnostics)
    EXPECT_THAT(remedies_in_keys().worded({code, "a cause", {"1", "2"}}), testing::Not(testing::HasSubstr("--")));
}

TEST(Diagnostics, TheManualListsEveryCode) {
  const std::string manual = read_text(Path(RAYFIT_FUZZ_SEEDS) / "../../../docs/diagnostics.md");
  for (const std::string& code : names_of<Code>()) EXPECT_THAT(manual, testing::HasSubstr('`' + code + '`'));
  EXPECT_EQ(name_of(Code::no_surface), names_of<Code>().back());
}

}  // namespace
}  // namespace rayfit

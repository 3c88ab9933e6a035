#include "core/io/output.h"

#include <future>

#include "core/io/text.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Guard : public InFolder {
 protected:
  /// One run of a command that writes a.txt. Returns the codes of what it says.
  std::vector<Code> run(const std::string& bytes, const std::string& job = "job", Extent extent = Extent::whole) {
    Outputs outputs("first");
    outputs.claim(file("a.txt"));
    outputs.write(file("a.txt"), bytes);
    std::vector<Code> codes;
    std::ranges::transform(outputs.commit(job, extent), std::back_inserter(codes), &Diagnostic::code);
    return codes;
  }

  /// Each visible file as NAME=CONTENT.
  [[nodiscard]] std::vector<std::string> visible() const {
    std::vector<std::string> all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder())) {
      const std::string name = entry.path().lexically_relative(folder()).string();
      if (entry.is_regular_file() && name.find(".rayfit") == std::string::npos)
        all.push_back(name + '=' + read_text(entry));
    }
    return all;
  }
};

TEST_F(Guard, AJobReplacesItsOwnFileInSilence) {
  EXPECT_THAT(run("one"), IsEmpty());
  EXPECT_THAT(run("two"), IsEmpty());
  EXPECT_THAT(visible(), ElementsAre("a.txt=two"));
}

TEST_F(Guard, AStrangersFileAnEditedOneAndAnotherJobsAreSetAside) {
  write_file(file("a.txt"), "mine");
  EXPECT_THAT(run("one"), ElementsAre(Code::output_set_aside));
  write_file(file("a.txt"), "edited");
  EXPECT_THAT(run("two"), ElementsAre(Code::output_set_aside));
  EXPECT_THAT(run("three", "other job"), ElementsAre(Code::output_set_aside));
  EXPECT_THAT(visible(),
              UnorderedElementsAre("a.txt=three", "a.txt.1.bak=mine", "a.txt.2.bak=edited", "a.txt.3.bak=two"));
  EXPECT_THAT(list_files(folder()), ElementsAre(file("a.txt")));
}

TEST_F(Guard, TheSameBytesAndAnEmptyFileLeaveNoCopy) {
  write_file(file("a.txt"), "");
  EXPECT_THAT(run("one"), IsEmpty());
  EXPECT_THAT(run("one", "other job", Extent::partial), IsEmpty());
  EXPECT_THAT(visible(), ElementsAre("a.txt=one"));
  EXPECT_THAT(run("cut short", "other job", Extent::partial), ElementsAre(Code::output_set_aside));
}

TEST_F(Guard, OnlyARunThatGotAsFarReplacesAFile) {
  run("whole");
  EXPECT_THAT(run("stopped", "job", Extent::stopped), ElementsAre(Code::output_diverted));
  run("stopped again", "job", Extent::stopped);
  EXPECT_THAT(run("failed", "job", Extent::partial), ElementsAre(Code::output_set_aside));
  EXPECT_THAT(run("whole again"), IsEmpty());
  EXPECT_THAT(visible(), UnorderedElementsAre("a.txt=whole again", "a.txt.1.bak=whole", "a.partial.txt=stopped again"));
}

TEST_F(Guard, NothingIsWrittenThroughALink) {
  write_file(file("target"), "mine");
  create_symlink(file("target"), file("a.txt"));
  run("one");
  create_hard_link(file("a.txt"), file("copy"));
  run("two");
  EXPECT_THAT(visible(), UnorderedElementsAre("target=mine", "a.txt.1.bak=mine", "copy=one", "a.txt=two"));
}

TEST_F(Guard, RefusesAnInputAClashAndAnotherCommandsFile) {
  run("one");
  write_file(file("in.txt"), "input");
  create_symlink(file("in.txt"), file("link.txt"));
  Outputs outputs("second", {file("in.txt")});
  expect_refusal([&] { outputs.claim(file("link.txt")); }, "one of the inputs");
  expect_refusal([&] { outputs.write(file("in.txt"), "unclaimed"); }, "one of the inputs");
  expect_refusal([&] { outputs.claim(file("a.txt")); }, "did not write");
  expect_refusal([&] { outputs.claim(folder()); }, "folder");
  outputs.claim(file("b.txt"));
  expect_refusal([&] { outputs.claim(file("./b.txt")); }, "two outputs");
}

TEST_F(Guard, AChosenNameThatAStrangerHasIsRefusedUnlessItIsRecognised) {
  write_file(file("a.txt"), "mine");
  expect_refusal([&] { Outputs("first").claim_in(folder(), {file("a.txt")}); }, "did not write");
  EXPECT_NO_THROW(
      Outputs("first", {}, [](std::string_view, const Path&) { return true; }).claim_in(folder(), {file("a.txt")}));
  run("one");
  write_file(file("a.txt"), "edited");
  EXPECT_NO_THROW(Outputs("first").claim_in(folder(), {file("a.txt")}));
  expect_refusal([&] { Outputs("second").claim_in(folder(), {file("a.txt")}); }, "did not write");
}

TEST_F(Guard, RetiringRemovesOnlyTheJobsOwnFile) {
  const auto retire = [&](const std::string& job) {
    Outputs outputs("first");
    outputs.retire(file("a.txt"));
    return outputs.commit(job).size();
  };
  run("one");
  EXPECT_EQ(retire("job"), 0);
  EXPECT_THAT(visible(), IsEmpty());
  run("two");
  EXPECT_EQ(retire("other job"), 1);
  write_file(file("a.txt"), "mine");
  EXPECT_EQ(retire("job"), 0);
  EXPECT_THAT(visible(), UnorderedElementsAre("a.txt=mine", "a.txt.1.bak=two"));
}

TEST_F(Guard, NothingShowsBeforeTheCommitAndOnlyLiveDraftsOutlastASweep) {
  write_file(file(".rayfit/drafts/killed/0"), "left behind");
  Outputs slow("second");
  slow.write(file("b.txt"), "slow");
  OutputFile(slow, file("c.txt")).write("never finished");
  run("one");
  EXPECT_FALSE(exists(file(".rayfit/drafts/killed")));
  EXPECT_THAT(visible(), ElementsAre("a.txt=one"));
  EXPECT_THAT(slow.commit("job"), IsEmpty());
  EXPECT_THAT(visible(), UnorderedElementsAre("a.txt=one", "b.txt=slow"));
  EXPECT_TRUE(is_empty(file(".rayfit/drafts")));
}

TEST_F(Guard, ARecordOfALaterVersionVouchesForNothing) {
  run("one");
  const Path record = list_files(file(".rayfit/records")).at(0);
  write_file(record, "rayfit_record 2" + read_text(record).substr(15));
  EXPECT_THAT(run("two"), ElementsAre(Code::output_set_aside));
}

TEST_F(Guard, AReservedFolderKeepsOtherRunsOfTheCommandOut) {
  {
    Outputs running("first");
    running.reserve(folder());
    expect_refusal([&] { Outputs("first").reserve(folder()); }, "another rayfit");
    EXPECT_NO_THROW(Outputs("second").reserve(folder()));
  }
  EXPECT_NO_THROW(Outputs("first").reserve(folder()));
}

TEST_F(Guard, WritersThatRaceForOneNameLoseNothing) {
  std::vector<std::future<void>> writers;
  for (int i = 0; i < 16; ++i)
    writers.push_back(std::async(std::launch::async, [this, i] { run(std::to_string(i), std::to_string(i)); }));
  for (std::future<void>& writer : writers) writer.get();
  std::set<std::string> contents;
  for (const std::string& entry : visible()) contents.insert(entry.substr(entry.find('=')));
  EXPECT_EQ(contents.size(), 16);
}

}  // namespace
}  // namespace rayfit

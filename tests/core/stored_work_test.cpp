#include "core/case/case_file.h"
#include "core/case/provenance.h"
#include "core/case/upgrade.h"
#include "core/io/text.h"
#include "core/workflow/batch/batch_folder.h"
#include "core/workflow/track/track_job.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// A case whose files only need to be hashed. Its views stand before its objects, as a user may have written it.
class StoredWork : public InFolder {
 protected:
  StoredWork() {
    write_file(file("v.nii"), "voxels");
    write_file(file("frames/0.png"), "pixels");
    write_file(
        file("case.json"),
        R"({"rayfit_case": 1, "views": [{"frames": "frames", "log": "auto"}], "objects": [{"volume": "v.nii"}]})");
  }
  [[nodiscard]] Case input() const { return read_case(file("case.json")); }
  [[nodiscard]] std::unique_ptr<Checkpoint> checkpoint_of(const Case& given) const {
    return open_checkpoint(given, {given.views.size()}, folder(), Fingerprints(given).all);
  }
};

TEST_F(StoredWork, TheFirstReleasesCheckpointIsCarriedOnUntilASettingChanges) {
  const std::string as_release_wrote =
      hash_bytes(R"({"objects":[{"volume":"v.nii"}],"rayfit_case":1,"settings":{"camera_rotation_degrees":2.0,)"
                 R"("camera_shift_mm":10.0,"freedom":"all","keep_couch":false,"metric":"patch-gradient",)"
                 R"("optimizer":"bobyqa","refine_cameras":false,"search":"auto","seed":0,"tissue":"blend"},)"
                 R"("views":[{"frames":"frames","log":"auto"}]})" +
                 hash_bytes("pixels") + "," + hash_bytes("voxels"));
  const std::array<double, 18> numbers{0, 1, 0, 0.5};
  const std::string record(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
  write_file(checkpoint_file(folder()),
             "rayfit_track 1 " + as_release_wrote + '\n' + record + hash_bytes(record) + record);
  checkpoint_of(input())->append({TrackPoint{.score = 0.25, .residuals_mm = {1}}});
  EXPECT_TRUE(head_contains(checkpoint_file(folder()), "rayfit_track 2 "));
  EXPECT_THAT(checkpoint_of(input())->read(1)[0].residuals_mm, testing::ElementsAre(1));
  EXPECT_THAT(checkpoint_of(input())->read(0)[0].residuals_mm, testing::IsEmpty());
  EXPECT_EQ(checkpoint_of(input())->read(1)[0].score, 0.25);
  EXPECT_EQ(checkpoint_of(input())->read(0)[0].score, 0.5);
  EXPECT_EQ(checkpoint_of(with_settings(input(), {{"seed", 1}}))->size(), 0);
  EXPECT_EQ(checkpoint_of(input())->size(), 2);
}

TEST_F(StoredWork, PosesHoldOnlyForTheFilesThatTheirRecordNames) {
  const std::array volumes{Source(file("v.nii"))};
  write_file(file("other.nii"), "other voxels");
  Json record{{"rayfit_track_record", 1}};
  record.update(provenance_of(input(), folder()));
  write_file(file("track.json"), record.dump());
  EXPECT_TRUE(poses_hold_for(file("poses.csv"), volumes));
  EXPECT_FALSE(poses_hold_for(file("poses.csv"), std::array{Source(file("other.nii"))}));
  write_file(file("frames/0.png"), "other pixels");
  EXPECT_FALSE(poses_hold_for(file("poses.csv"), volumes));
  EXPECT_TRUE(poses_hold_for(file("autoscoper.tra"), volumes));
}

TEST_F(StoredWork, ACheckpointFollowsContentAndNotSpelling) {
  checkpoint_of(input())->append({TrackPoint{}});
  write_file(file("case.json"), format_case(with_settings(input(), {{"seed", 0}}), folder()));
  EXPECT_EQ(checkpoint_of(input())->size(), 1);
  write_file(file("frames/0.png"), "others");
  EXPECT_EQ(checkpoint_of(input())->size(), 0);
}

TEST_F(StoredWork, AFrameThatCouldNotBeReadIsTriedAgainOnceItCanBe) {
  struct Frames final : FrameSource {
    [[nodiscard]] std::size_t pixels() const override { return 1; }
    [[nodiscard]] std::vector<View> read(int /*frame*/) const override {
      return is_away ? throw InputError("away") : std::vector<View>{};
    }
    bool is_away = true;
  } frames;
  for (const bool is_unread : {false, true, false})
    checkpoint_of(input())->append({TrackPoint{.is_tried = true, .is_unread = is_unread}});
  const Schedule schedule({TrackedObject{}}, 3, {});
  const std::unique_ptr<Checkpoint> opened = checkpoint_of(input());
  Checkpoint& checkpoint = *opened;
  retry_unread_frames(schedule, frames, checkpoint);
  EXPECT_EQ(checkpoint.size(), 3);
  frames.is_away = false;
  retry_unread_frames(schedule, frames, checkpoint);
  EXPECT_EQ(checkpoint.size(), 1);
}

TEST_F(StoredWork, TheFirstReleasesResultIsReusedUntilAnInputChanges) {
  const BatchFolder batch(file("out"));
  const BatchCase item{"case", file("case.json"), input()};
  Json result = parse_json(R"({"rayfit_result": 1, "version": "0.1.0", "cancelled": false, "objects": [],
    "seconds": {"registration": 1}, "case": {"rayfit_case": 1, "views": [{"frames": "../frames", "log": "auto"}],
    "objects": [{"volume": "../v.nii"}], "settings": {"optimizer": "bobyqa", "seed": 0}}})");
  write_file(file("frames/notes.txt"), "hashed then, but never read");
  result["inputs"] = {{{"name", "frames"}, {"xxh128", hash_bytes("pixelshashed then, but never read")}},
                      {{"name", "v.nii"}, {"xxh128", hash_bytes("voxels")}}};
  write_file(batch.result_file(item), format_json(result));
  InputHashes hashes;
  result = batch.current_result(item).value();
  EXPECT_TRUE(batch.has_same_inputs(item, result, hashes));
  EXPECT_FALSE(batch.current_result({"case", item.source, with_settings(input(), {{"optimizer", "subplex"}})}));
  write_file(file("v.nii"), "other voxels");
  EXPECT_FALSE(batch.has_same_inputs(item, result, hashes));
}

TEST_F(StoredWork, TheFirstReleasesResultGainsCodesAndRayVariances) {
  const Json result = opened_result(parse_json(R"({"rayfit_result": 1, "version": "0.1.0", "inputs": [],
    "objects": [{"verdict": "doubtful", "reasons": ["a", "b"], "uncertainty": {"across_first_beam_mm": 3}}],
    "case": {"rayfit_case": 1, "views": [{"frames": "frames"}], "objects": [{"volume": "v.nii"}]}})"),
                                    file("r.json"));
  EXPECT_EQ(result["objects"][0]["reason_codes"], Json::array({"weak-match", "weak-match"}));
  EXPECT_EQ(result["objects"][0]["ray_variance"][0][3][3], 2.25);
  expect_refusal([&] { opened_result({{"rayfit_result", 2}}, file("r.json")); }, "needs a newer rayfit");
  expect_refusal([&] { read_result(file("case.json")); }, "not a result");
}

TEST_F(StoredWork, ARecordOfTheSecondReleaseGainsItsLastRun) {
  Json record = parse_json(R"({"case": {"trial": {"first": 3}}, "stamps": [[], []],
    "objects": [{"name": "tibia", "trusted": 2, "doubtful": 1, "failed": 1}]})");
  upgrade_track_record(record);
  const Json run = record["runs"].at(0);
  EXPECT_EQ(run["objects"], Json::array({"tibia"}));
  EXPECT_EQ(run["first"], 3);
  EXPECT_EQ(run["last"], 6);
  upgrade_track_record(record);
  EXPECT_EQ(record["runs"], Json::array({run}));
}

TEST_F(StoredWork, FilesOfOneNameThatChangedPlacesAreNoticed) {
  write_file(file("a/x.png"), "first");
  write_file(file("b/x.png"), "second");
  Case pair = input();
  pair.views = {{.image = file("a/x.png")}, {.image = file("b/x.png")}};
  const Json result{{"case", stored_case(pair, folder())},
                    {"inputs", stored_inputs(sources_of(pair), InputHashes().of(pair))}};
  const auto changed = [&] {
    const Case stored = case_of_result(result, file("r.json"));
    return changed_inputs(stored, InputHashes().of_those_present(stored)).value_or(Diagnostic()).cause;
  };
  EXPECT_EQ(changed(), "");
  remove(file("v.nii"));
  EXPECT_EQ(changed(), "");
  write_file(file("a/x.png"), "second");
  write_file(file("b/x.png"), "first");
  EXPECT_THAT(changed(), testing::HasSubstr("x.png, x.png have changed"));
}

}  // namespace
}  // namespace rayfit

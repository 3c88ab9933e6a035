#include <gtest/gtest.h>

#include "core/case/case_file.h"
#include "core/devices/open_device.h"
#include "core/io/sample.h"
#include "core/workflow/studies/simulated_case.h"
#include "gui/document/display.h"
#include "gui/document/storage.h"
#include "gui/document/tracks.h"
#include "tests/gui/support.h"

namespace rayfit::gui {
namespace {

class OpenDocument : public testing::Test {
 protected:
  OpenDocument() {
    QObject::connect(&jobs_, &Jobs::failed, [this](const QString& cause) { causes_ << cause; });
    jobs_.open(sample_case(), [] {});
    settle();
  }

  void settle() {
    ASSERT_TRUE(eventually([&] { return jobs_.activity().isEmpty() && !document_.needs_reading(); }));
  }

  Document document_;
  Jobs jobs_{document_, test_device()};
  QStringList causes_;
};

TEST_F(OpenDocument, OneGestureIsOneUndo) {
  const Rigid start = document_.poses()[0];
  for (const int gesture : {1, 1, 2}) document_.move(Eigen::Translation3d(1, 0, 0) * document_.poses()[0], gesture);
  document_.history().undo();
  EXPECT_TRUE(document_.poses()[0].isApprox(Eigen::Translation3d(2, 0, 0) * start));
  document_.history().undo();
  EXPECT_TRUE(document_.poses()[0].isApprox(start));
  document_.history().redo();
  EXPECT_TRUE(document_.poses()[0].isApprox(Eigen::Translation3d(2, 0, 0) * start));
}

TEST_F(OpenDocument, LandmarksGiveAStart) {
  const Rigid truth = document_.contents()->loaded.objects[0].truth.value();
  for (const Vec3& point : {Vec3(50, 0, 0), Vec3(-40, 20, 30), Vec3(0, -30, -40)}) {
    EXPECT_THROW(document_.pose_from_picks(), InputError);
    document_.pick_in_volume(point);
    for (const int view : {0, 1})
      document_.pick_in_view(view, document_.scene().views[view].camera.project(truth * point));
  }
  document_.pose_from_picks();
  settle();
  EXPECT_TRUE(document_.poses()[0].isApprox(truth, 1e-3));
}

TEST_F(OpenDocument, RegionAndThresholdCutTheVolumeAndABadRegionIsTakenBack) {
  const Size3 whole = document_.scene().objects[0].volume->size;
  document_.set_region(Eigen::AlignedBox3d(Vec3(900, 0, 0), Vec3(990, 9, 9)));
  settle();
  EXPECT_EQ(causes_.size(), 1);
  EXPECT_EQ(document_.history().index(), 0);
  document_.set_region(Eigen::AlignedBox3d(Vec3(0, -50, -50), Vec3(90, 50, 50)));
  document_.set_threshold(200);
  settle();
  const Volume& volume = *document_.scene().objects[0].volume;
  EXPECT_LT(volume.size[0], whole[0] / 2);
  EXPECT_TRUE(std::ranges::all_of(volume.voxels, [](float value) { return value == -1000 || value >= 200; }));
  EXPECT_EQ(document_.contents()->whole_volumes[0]->size, whole);
}

TEST_F(OpenDocument, UnsavedWorkOutlivesACrash) {
  const QTemporaryDir root;
  const Path home = root.path().toStdString();
  const Storage storage(document_, root.path());
  document_.move(Eigen::Translation3d(7, 0, 0) * document_.poses()[0]);
  document_.set_mask(0, storage.keep_mask(Image(384, 384, 1)));
  const Path own = std::filesystem::directory_iterator(home)->path();
  ASSERT_TRUE(eventually(
      [&] { return exists(own / "unsaved.json") && read_json(own / "unsaved.json")["views"][0].contains("mask"); }));
  EXPECT_TRUE(storage.find_abandoned().empty());

  // A crash leaves the folder, with no live lock.
  std::filesystem::copy(own, home / "crashed");
  std::filesystem::remove(home / "crashed/lock");
  const LoadedCase recovered = load_case(read_case(storage.find_abandoned()));
  EXPECT_TRUE(recovered.scene.objects[0].initial_pose.value().isApprox(document_.poses()[0]));
  EXPECT_TRUE(recovered.scene.views[0].mask);
}

TEST_F(OpenDocument, ARunningTrackOutlivesACrash) {
  const QTemporaryDir home;
  const Path folder = home.path().toStdString();
  Warnings warnings;
  ASSERT_TRUE(write_simulated_case(*open_device("cpu").device,
                                   {.phantom = "femur", .pixels = 64, .motion = {.frames = 3}}, folder / "film",
                                   warnings, [](int) { return true; }));
  jobs_.open(folder / "film/case.json", [] {});
  settle();
  const Storage storage(document_, home.filePath("recovery"));
  const Path own = std::filesystem::directory_iterator(folder / "recovery")->path();
  document_.add_live_frame(1, {{Verdict::trusted, true, document_.poses()[0]}});
  document_.show_frame(1);
  ASSERT_TRUE(eventually([&] { return exists(own / "unsaved.poses.json"); }));
  const Case unsaved = read_case(own / "unsaved.json");
  const TrackedFrames kept = read_saved_track(unsaved, *CaseReader().read(unsaved, 0));
  ASSERT_EQ(kept.size(), 1U);
  EXPECT_EQ(kept.at(1)[0].verdict, Verdict::trusted);
}

using WorkerThreads = OpenDocument;

TEST_F(WorkerThreads, ShowProgressWhileTheEngineRunsAndStop) {
  const Display display(document_, jobs_, test_device());
  std::size_t steps = 0;
  QObject::connect(&jobs_, &Jobs::progressed, [&] {
    steps = std::max(steps, jobs_.live_steps().size());
    if (steps > 5) jobs_.stop();
  });
  jobs_.register_poses(false);
  ASSERT_TRUE(eventually([&] { return !jobs_.is_running() && display.is_up_to_date(); }));
  EXPECT_GT(document_.finding()->outcome.history.size(), 5);
  EXPECT_EQ(display.layers().size(), 2);
}

}  // namespace
}  // namespace rayfit::gui

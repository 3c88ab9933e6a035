#include "gui/document/file_names.h"

#include <gmock/gmock.h>

#include <QTemporaryDir>

#include "gui/document/draft.h"
#include "gui/panes/marks.h"
#include "gui/panes/raster.h"
#include "tests/write_file.h"

namespace rayfit::gui {
namespace {

TEST(DroppedFiles, AreFramesOnlyWhereTheirNamesOrTheirCamerasSaySo) {
  const auto cameras_in = [](const std::vector<Path>& images, std::size_t calibrations) {
    return as_numbered_frames(images, calibrations).size();
  };
  EXPECT_EQ(cameras_in({"cam01.0099.tif", "cam01.0100.tif", "cam02.0099.tif", "cam02.0100.tif"}, 0), 2);
  EXPECT_EQ(cameras_in({"frame0-cam1.png", "frame0-cam2.png", "frame42-cam1.png", "frame42-cam2.png"}, 2), 2);
  EXPECT_EQ(cameras_in({"a/1.png", "a/2.png", "b/1.png", "b/2.png"}, 2), 2);
  EXPECT_EQ(cameras_in({"cam01.0099.tif", "cam02.0099.tif"}, 2), 0);
  EXPECT_EQ(cameras_in({"view0.png", "view1.png"}, 1), 0);
  EXPECT_EQ(cameras_in({"IMG_0001.jpg", "IMG_0002.jpg", "IMG_0003.jpg"}, 0), 0);
  EXPECT_EQ(cameras_in({"IMG_0001.jpg", "IMG_0002.jpg"}, 2), 0);
}

TEST(DroppedFiles, AreSortedByWhatTheyHoldAndCalibrationsByTheirCamera) {
  const QTemporaryDir home;
  const Path folder = home.path().toStdString();
  const std::string header = "ObjectType = Image\nBinaryData = True\nElementType = MET_UCHAR\n";
  for (const char* name : {"left_cam2.mha", "right_cam1.mha"})
    write_file(folder / name, header + "NDims = 2\nDimSize = 16 16\nElementDataFile = LOCAL\n" + std::string(256, 'a'));
  write_file(folder / "ct.mha",
             header + "NDims = 3\nDimSize = 8 8 4\nElementDataFile = LOCAL\n" + std::string(256, 'a'));
  for (const char* name : {"cam01.txt", "cam02.txt"}) write_file(folder / name, "900 0 8 0\n0 900 8 0\n0 0 1 700\n");
  Draft draft;
  draft.take(list_files(folder));
  EXPECT_EQ(draft.input.objects.size(), 1);
  ASSERT_EQ(draft.input.views.size(), 2);
  EXPECT_EQ(draft.input.views[0].name, "left_cam2");
  EXPECT_EQ(std::get<CalibrationFile>(draft.input.views[0].camera).file.path().filename(), "cam02.txt");
}

TEST(Tags, DoNotCoverEachOtherOrTheirMarks) {
  QImage canvas(300, 200, QImage::Format_RGB32);
  QPainter painter(&canvas);
  Tags tags(painter, canvas.rect());
  for (int i = 0; i < 5; ++i) tags.add({280.0 - 3 * i, 100}, 5, QString("marker %1").arg(i), Qt::white);
  const std::vector<QRectF> boxes = tags.boxes();
  for (const QRectF& box : boxes) {
    EXPECT_TRUE(!box.isEmpty() && QRectF(canvas.rect()).contains(box) && !box.contains(275, 100));
    EXPECT_EQ(std::ranges::count_if(boxes, [&](const QRectF& other) { return other.intersects(box); }), 1);
  }
}

TEST(Raster, ShowsTheNearerSurface) {
  const Mesh triangle{{{0, 0, 0}, {30, 0, 0}, {0, 30, 0}}, {{0, 1, 2}}};
  Raster raster({32, 32});
  for (const int depth : {5, 2, 9})
    raster.draw(triangle, triangle.normals(), Affine(Eigen::Translation3d(0, 0, depth)), depth,
                [](std::size_t) { return qRgb(200, 0, 0); });
  EXPECT_EQ(raster.pick({8, 8}).value().first, 2);
  EXPECT_NEAR(qRed(raster.image().pixel(8, 8)), 200, 1);
  EXPECT_FALSE(raster.pick({25, 25}));
}

}  // namespace
}  // namespace rayfit::gui

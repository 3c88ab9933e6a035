#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/case/loaded_case.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// Every key, and every form of camera, as the encoder spells them.
constexpr const char* kEveryKey = R"({
  "$schema": "case.schema.json", "rayfit_case": 1,
  "objects": [
    {"name": "femur", "volume": "ct/femur.tif", "spacing_mm": [1, 2, 3], "units": "density", "series": "4",
     "flip": [false, true, false], "label": {"file": "labels.nii", "values": [3, 5]},
     "region": {"min": [0, 0, 0], "max": [9, 9, 9]}, "threshold": 200,
     "initial": {"file": "start.tra", "frame": 2, "object": 1, "length_unit": "cm", "angle_unit": "radians"},
     "key_frames": [{"frame": 4, "file": "key.csv", "object": "femur"},
                    {"frame": 7, "world_from_volume": [[1, 0, 0, 5], [0, 1, 0, 6], [0, 0, 1, 7], [0, 0, 0, 1]]}],
     "truth": {"file": "/truth.tfm"}},
    {"volume": "tibia.nii.gz",
     "landmarks": {"volume": "points.fcsv", "views": [{"a": [1, 2]}, "clicks.csv", null, null, null, null, null, null, null]}}],
  "views": [
    {"name": "ap", "image": "ap.dcm", "frame": 3, "pixel_spacing_mm": [0.3, 0.4], "intensity": "attenuation",
     "log": false, "mask": "mask.png", "source_to_object_mm": [500, 900]},
    {"frames": "camera1", "projection": [[900, 0, 32, 0], [0, 900, 32, 0], [0, 0, 1, 700]]},
    {"frames": ["f0.png", "f1.png"], "calibration": {"file": "geometry.xml", "index": 5, "unit": "m"}},
    {"size": [64, 48], "calibration": {"K": [[9, 0, 3], [0, 9, 3], [0, 0, 1]], "R": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "t": [0, 0, 7]}},
    {"size": [64, 48], "calibration": {"source": [0, 0, -7], "detector_centre": [0, 0, 3], "column_step": [1, 0, 0], "row_step": [0, 1, 0]}},
    {"size": [64, 48], "calibration": {"slot": {"scanner": "eos-lateral", "first_pixel": [1, 2, 3], "column_direction": [0, -1, 0],
      "row_direction": [0, 0, 1], "towards_source": [1, 0, 0], "source_to_axis_mm": 900, "spacing": "equal-angles"}}},
    {"size": [64, 48], "calibration": {"nanodrr": {"sdd": 1020, "delx": 2, "dely": 3, "x0": 4, "y0": 5, "rotation": [1, 2, 3],
                                                   "translation": [4, 5, 6], "isocenter": [7, 8, 9], "orientation": "PA"}}},
    {"size": [64, 48], "calibration": {"points": [{"world": [1, 2, 3], "pixel": [4, 5]}]}},
    {"size": [64, 48], "calibration": {"primary_degrees": 10, "secondary_degrees": -5, "source_to_detector_mm": 1100,
                                       "source_to_isocentre_mm": 750}}],
  "radiotherapy": {"plan": "plan.dcm", "isocentre_mm": [1, 2, 3], "patient_position": "FFP", "couch_degrees": 10,
                   "structures": "rs.dcm", "contours": ["PTV"], "margin_mm": 5, "couch_axes": 4, "tolerance_mm": 1,
                   "tolerance_degrees": 0.5},
  "joints": [{"name": "knee", "parent": "femur", "child": "tibia",
              "parent_volume_from_anatomy": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 9], [0, 0, 0, 1]],
              "child_volume_from_anatomy": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], "order": "zxy"}],
  "settings": {"search": "wide", "max_shift_mm": 20, "seed": 3}})";

Case every_key() { return decode_case(parse_json(kEveryKey), "study/case.json"); }

TEST(CaseJson, EveryKeyComesBackAsItWent) { EXPECT_EQ(encode_case(every_key(), "study"), parse_json(kEveryKey)); }

TEST(CaseJson, AStructureToMatchComesBackButNeedsASingleObject) {
  Json json = parse_json(kEveryKey);
  json["radiotherapy"]["match"] = "L4";
  expect_refusal([&] { decode_case(json, "study/case.json"); }, "a case of one object");
  json["objects"].erase(1);
  json.erase("joints");
  EXPECT_EQ(encode_case(decode_case(json, "study/case.json"), "study")["radiotherapy"]["match"], "L4");
}

TEST(CaseJson, OnlyRelativePathsFollowTheCaseToAnotherFolder) {
  const Json moved = encode_case(every_key(), "study/results");
  EXPECT_EQ(moved["objects"][0]["volume"], "../ct/femur.tif");
  EXPECT_EQ(moved["objects"][0]["truth"]["file"], "/truth.tfm");
}

TEST(CaseJson, EverySourceIsKnownAsAnInput) {
  std::vector<std::string> names;
  for (const Source& source : sources_of(every_key())) names.push_back(source.path().filename());
  EXPECT_THAT(
      names, testing::UnorderedElementsAre("femur.tif", "labels.nii", "start.tra", "key.csv", "truth.tfm",
                                           "tibia.nii.gz", "points.fcsv", "clicks.csv", "ap.dcm", "mask.png", "camera1",
                                           "f0.png", "f1.png", "geometry.xml", "plan.dcm", "rs.dcm"));
}

TEST(CaseJson, ChangesLieOverTheSettingsAndANullBringsTheDefaultBack) {
  const Settings changed =
      with_settings(every_key(), {{"seed", nullptr}, {"max_shift_mm", nullptr}, {"metric", "ncc"}}).settings;
  EXPECT_EQ(changed, (Settings{.metric = Metric::ncc, .search = Search::wide}));
  expect_refusal([] { with_settings(every_key(), {{"max_shift_mm", -1}}); }, "max_shift_mm must be above 0");
}

TEST(Validation, ACaseMadeInCodeMeetsTheChecksOfAFile) {
  const std::vector<std::pair<std::string, void (*)(Case&)>> faults{
      {"objects: expected from 1 to", [](Case& c) { c.objects.clear(); }},
      {"objects[1].name", [](Case& c) { c.objects[1].name = "femur"; }},
      {"objects[0].spacing_mm", [](Case& c) { c.objects[0].options.spacing_mm = Vec3(1, std::nan(""), 1); }},
      {"objects[0].region", [](Case& c) { c.objects[0].region.emplace(Vec3(1, 0, 0), Vec3(0, 1, 1)); }},
      {"objects[0].initial.world_from_volume", [](Case& c) { c.objects[0].initial = Mat4(2 * Mat4::Identity()); }},
      {"not both", [](Case& c) { c.objects[1].initial = Mat4::Identity(); }},
      {"objects[1].landmarks.views", [](Case& c) { c.views.pop_back(); }},
      {"views[0]: give", [](Case& c) { c.views[0].frames = Source("frames"); }},
      {"views[1].projection", [](Case& c) { c.views[1].camera = ProjectionMatrix{Mat34::Zero()}; }},
      {"views[2].frames", [](Case& c) { c.views[2].frames = std::vector<Source>{}; }},
      {"views[3].size",
       [](Case& c) {
         c.views[3].size = {0, 8};
       }},
      {"views[0].source_to_object_mm",
       [](Case& c) {
         c.views[0].depth = {900, 500};
       }},
      {"joints[0].child_volume_from_anatomy",
       [](Case& c) { std::get<Mat4>(c.joints[0].child_volume_from_anatomy)(0, 0) = -1; }},
      {"seed", [](Case& c) { c.settings.seed = -1; }}};
  for (const auto& fault : faults) {
    Case input = every_key();
    fault.second(input);
    expect_refusal([&] { load_case(input); }, fault.first);
    expect_refusal([&] { validate(input); }, "study/case.json");
  }
}

TEST(Source, AnArrayIsKnownByItsValuesAndItsLayout) {
  std::vector<std::int16_t> values{1, 2, 3, 4, 5, -6};
  const auto hash = [&](std::size_t width, std::size_t height) {
    return Source("a", {values.data(), SampleType::i16, {width, height, 1}}).hash();
  };
  const std::string first = hash(3, 2);
  EXPECT_EQ(hash(3, 2), first);
  EXPECT_NE(hash(2, 3), first);
  values[0] = 0;
  EXPECT_NE(hash(3, 2), first);
  EXPECT_THAT(XrayFile(Source("a", {values.data(), SampleType::i16, {3, 1, 2}})).read(1).image.pixels,
              testing::ElementsAre(4, 5, -6));
  expect_refusal([&] { hash(0, 2); }, "array:a: the array is empty");
}

}  // namespace
}  // namespace rayfit

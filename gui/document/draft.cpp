#include "gui/document/draft.h"

#include <numeric>

#include "core/case/export_folder.h"
#include "core/io/dicom/series.h"
#include "core/io/dicom/tags.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/landmark_file.h"
#include "core/io/formats/mesh_file.h"
#include "core/io/pixels/format.h"
#include "core/io/text.h"
#include "gui/document/file_names.h"
#include "gui/document/remedies.h"

namespace rayfit::gui {
namespace {

using Notes = std::vector<std::string>;

/// Joints know objects by name, and a name that is not stated changes with the file and with the list.
void follow_names(Case& input, const std::vector<std::string>& before) {
  const std::vector<std::string> now = input.object_names();
  for (JointEntry& joint : input.joints) {
    for (std::string* end : {&joint.parent, &joint.child}) {
      const auto old = std::ranges::find(before, lower_case(*end), lower_case);
      if (old != before.end()) *end = now[old - before.begin()];
    }
  }
}

bool is_an_export(const Path& folder) {
  return std::ranges::any_of(Source(folder).files(), [](const Path& file) {
    const std::string modality = DicomFile(file).text(tag::kModality);
    return modality == "RTIMAGE" || modality == "RTPLAN";
  });
}

RadiotherapyEntry& treatment_of(Case& input) {
  return input.radiotherapy ? *input.radiotherapy : input.radiotherapy.emplace();
}

void take_export(const Path& folder, Draft& draft, Notes& notes, const std::string& fraction = "") {
  Case input = draft.input;
  ExportFolder found(folder);
  if (input.views.empty() && fraction.empty()) {
    std::vector<ImageSet> sets = found.sets();
    std::erase_if(sets, std::mem_fn(&ImageSet::is_sequence));
    if (sets.size() > 1) {
      draft.open_export = folder;
      draft.fractions.clear();
      for (const ImageSet& set : sets) draft.fractions.emplace_back(set.name, set.line());
      return notes.push_back(fmt::format("The folder holds {} set-ups.", sets.size()));
    }
  }
  std::ranges::copy(found.complete(input, fraction), std::back_inserter(notes));
  if (draft.input.objects.empty()) {
    input.objects[0].name = "CT";
    draft.add_object(input.objects[0]);
  }
  for (std::size_t i = draft.input.views.size(); i < input.views.size(); ++i) draft.add_view(input.views[i]);
  draft.input.radiotherapy = input.radiotherapy;
}

void take_folder(const Path& folder, Draft& draft, Notes& notes) {
  if (is_an_export(folder)) return take_export(folder, draft, notes);
  const std::vector<Path> images = Source(folder).listed_for(Listing::frames).files();
  const bool holds_frames =
      !images.empty() && (pixel_format_of(images[0]) != PixelFormat::dicom || find_series(folder).empty());
  holds_frames ? draft.add_view({.frames = Source(folder)}) : draft.add_object({.volume = folder});
}

void take_dicom(const Path& file, Draft& draft, Notes& notes) {
  const std::string modality = DicomFile(file).text(tag::kModality);
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (modality == "RTPLAN") {
    treatment_of(draft.input).plan = file;
    if (draft.input.objects.empty() || draft.input.views.empty()) take_export(folder, draft, notes);
  } else if (modality == "RTSTRUCT" || modality == "SEG") {
    treatment_of(draft.input).structures = file;
  } else if (modality != "CT") {
    draft.add_view({.image = file});
  } else if (const Path whole = XrayFile(file).frames() > 1 ? file : folder; std::ranges::none_of(
                 draft.input.objects, [&](const ObjectEntry& object) { return object.volume.path() == whole; })) {
    draft.add_object({.volume = whole});
  }
}

/// Three rows of four numbers could be points with numbers for labels, but are far more often a projection matrix.
bool holds_points(const Path& file) {
  try {
    const std::map<std::string, Vec3> points = read_landmarks(file).points;
    return points.size() > 4 ||
           std::ranges::any_of(points, [](const auto& point) { return !parse_number(point.first).has_value(); });
  } catch (const InputError&) {
    return false;
  }
}

bool lacks_camera(const ViewEntry& view) {
  return std::holds_alternative<HeaderCamera>(view.camera) && !view.camera_kind &&
         !(view.image && pixel_format_of(view.image->path()) == PixelFormat::dicom);
}

Path first_image_of(const ViewEntry& view) {
  if (!view.frames) return view.image.value_or(Source()).path();
  const auto* list = std::get_if<std::vector<Source>>(&*view.frames);
  return list != nullptr ? list->front().path() : std::get<Source>(*view.frames).path();
}

/// Each goes to the view whose camera's number or whose name it has. The others are dealt out in order.
void take_calibrations(std::vector<Path> files, Case& input, Notes& notes) {
  const auto deal = [&](const std::function<bool(const Path& calibration, const Path& image)>& belongs) {
    std::erase_if(files, [&](const Path& file) {
      const auto view = std::ranges::find_if(
          input.views, [&](const ViewEntry& one) { return lacks_camera(one) && belongs(file, first_image_of(one)); });
      if (view == input.views.end()) return false;
      view->camera = CalibrationFile{file};
      notes.push_back(fmt::format("{} is taken for the camera of {}.", file.filename().string(), view->name));
      return true;
    });
  };
  const auto has_view = [&](const Path& file) {
    return camera_number_of(file) && std::ranges::count(input.views, camera_number_of(file), [](const ViewEntry& one) {
                                       return camera_number_of(first_image_of(one));
                                     }) > 0;
  };
  // One program may count its cameras from 0, and another from 1. Equal numbers then mean nothing.
  const bool are_counted_alike = std::ranges::all_of(files, has_view);
  const bool are_counted =
      std::ranges::all_of(files, [](const Path& file) { return camera_number_of(file).has_value(); });
  if (are_counted_alike || !are_counted || std::ranges::count_if(input.views, lacks_camera) != std::ssize(files))
    deal([](const Path& calibration, const Path& image) { return calibration.stem() == image.stem(); });
  if (are_counted_alike)
    deal([](const Path& calibration, const Path& image) {
      return camera_number_of(calibration) == camera_number_of(image);
    });
  deal([](const Path&, const Path&) { return true; });
  for (const Path& file : files)
    notes.push_back(fmt::format("{} holds no points, and no X-ray lacks a calibration.", file.filename().string()));
}

void take_points(const Path& file, Case& input, Notes& notes) {
  if (input.objects.empty()) refuse(file, "its points need an object; add that first");
  const std::vector<std::string> names = input.object_names();
  // The longest name, since T12's file has "T1" in its name too.
  const auto letters_named = [&](const std::string& name) {
    return folded_case(file.filename().string()).find(folded_case(name)) != std::string::npos ? name.size() : 0;
  };
  const auto object = std::ranges::max_element(names, {}, letters_named) - names.begin();
  input.objects[object].points = Source(file);
  notes.push_back(fmt::format("{} is taken for points in {}.", file.filename().string(), names[object]));
}

/// What can be placed only once all files have been looked at.
struct Undealt {
  std::vector<Path> images;
  std::vector<Path> calibrations;
  std::vector<Path> points;
};

bool holds_one_image(const Path& file, PixelFormat format) {
  if (format == PixelFormat::png || format == PixelFormat::jpeg) return true;
  if (format == PixelFormat::tiff) return TiffFile(file).pages() == 1;
  return XrayFile(file).frames() == 1;
}

void take_by_content(const Path& path, Draft& draft, Undealt& undealt, Notes& notes) {
  if (is_directory(path)) {
    take_folder(path, draft, notes);
  } else if (is_mesh_file(path)) {
    draft.add_object({.volume = path, .options = {.material = Material::metal}});
    notes.push_back(fmt::format("{} is taken to be of metal.", path.filename().string()));
  } else if (const PixelFormat format = pixel_format_of(path); format == PixelFormat::unknown) {
    if (holds_points(path)) return undealt.points.push_back(path);
    naming(path, [&] { parse_calibration(read_text(path), std::nullopt); });
    undealt.calibrations.push_back(path);
  } else if (format == PixelFormat::dicom) {
    take_dicom(path, draft, notes);
  } else if (format == PixelFormat::video) {
    draft.add_view({.frames = Source(path)});
  } else if (holds_one_image(path, format)) {
    undealt.images.push_back(path);
  } else {
    draft.add_object({.volume = path});
  }
}

void take_images(const Undealt& undealt, Draft& draft, Notes& notes) {
  const std::vector<NumberedFrames> sequences = as_numbered_frames(undealt.images, undealt.calibrations.size());
  for (const NumberedFrames& files : sequences) {
    // A stated name is shown in figures, so it must not be the files'.
    std::string own = fmt::format("camera {}", camera_number_of(files[0]).value_or(std::ssize(draft.input.views) + 1));
    while (std::ranges::count(draft.input.views, own, &ViewEntry::name) > 0) own += "+";
    draft.add_view({.name = own, .frames = std::vector<Source>(files.begin(), files.end())});
    notes.push_back(fmt::format("{} numbered images are taken for the frames of {}.", files.size(), own));
  }
  for (const Path& image : sequences.empty() ? undealt.images : std::vector<Path>()) draft.add_view({.image = image});
}

}  // namespace

Draft::Draft(Case from)
    : input(std::move(from)), object_origins(input.objects.size()), view_origins(input.views.size()) {
  std::iota(object_origins.begin(), object_origins.end(), 0);
  std::iota(view_origins.begin(), view_origins.end(), 0);
}

void Draft::add_object(ObjectEntry object) {
  input.objects.push_back(std::move(object));
  object_origins.push_back(kNew);
}

void Draft::remove_object(std::size_t index) {
  std::vector<std::string> names = input.object_names();
  const std::string name = lower_case(names[index]);
  std::erase_if(input.joints, [&](const JointEntry& joint) {
    return lower_case(joint.parent) == name || lower_case(joint.child) == name;
  });
  input.objects.erase(input.objects.begin() + static_cast<std::ptrdiff_t>(index));
  object_origins.erase(object_origins.begin() + static_cast<std::ptrdiff_t>(index));
  names.erase(names.begin() + static_cast<std::ptrdiff_t>(index));
  follow_names(input, names);
}

void Draft::set_volume(std::size_t index, const Source& volume) {
  const std::vector<std::string> names = input.object_names();
  input.objects[index].volume = volume;
  follow_names(input, names);
}

void Draft::rename_object(std::size_t index, const std::string& name) {
  const std::vector<std::string> names = input.object_names();

  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i != index && lower_case(names[i]) == lower_case(name)) throw InputError("another object has that name");
  }
  input.objects[index].name = name;
  follow_names(input, names);
}

void Draft::split_labels(std::size_t index) {
  const ObjectEntry whole = input.objects[index];
  if (!whole.label || whole.label->values.size() < 2) throw InputError("Give two or more labels first.");
  remove_object(index);
  for (const int value : whole.label->values) {
    ObjectEntry piece = whole;
    // A stated name is shown in reports, so it must not be the file's.
    piece.name = fmt::format("{} {}", whole.name.empty() ? "label" : whole.name, value);
    while (std::ranges::count(input.object_names(), piece.name) > 0) piece.name += "+";
    piece.label = LabelEntry{whole.label->file, {value}, whole.label->has_names};
    add_object(piece);
  }
}

void Draft::add_view(ViewEntry view) {
  const Source* all = view.frames ? std::get_if<Source>(&*view.frames) : nullptr;
  if (view.name.empty() && (view.image || all != nullptr)) {
    const Path& path = (view.image ? *view.image : *all).path();
    view.name = name_as_text((path.has_filename() ? path : path.parent_path()).stem().string());
    while (std::ranges::count(input.views, view.name, &ViewEntry::name) > 0) view.name += "+";
  }
  input.views.push_back(std::move(view));
  view_origins.push_back(kNew);
  for (ObjectEntry& object : input.objects) {
    if (object.landmarks) object.landmarks->views.emplace_back();
  }
}

void Draft::remove_view(std::size_t index) {
  const auto place = static_cast<std::ptrdiff_t>(index);
  input.views.erase(input.views.begin() + place);
  view_origins.erase(view_origins.begin() + place);
  for (ObjectEntry& object : input.objects) {
    if (object.landmarks) object.landmarks->views.erase(object.landmarks->views.begin() + place);
    for (ScrewEntry& screw : object.screws) {
      for (const auto& [view, ends] : std::exchange(screw.clicks, {})) {
        if (view != place) screw.clicks[view > place ? view - 1 : view] = ends;
      }
    }
  }
}

void Draft::add_joint() {
  if (input.objects.size() < 2) throw InputError("A joint needs two objects.");
  const std::vector<std::string> names = input.object_names();
  input.joints.push_back({fmt::format("joint{}", input.joints.size() + 1), names[0], names[1]});
}

std::vector<std::string> Draft::take_fraction(const std::string& name) {
  Notes notes;
  fractions.clear();
  take_export(open_export, *this, notes, name);
  return notes;
}

std::vector<std::string> Draft::take(const std::vector<Path>& paths) {
  Notes notes;
  const auto attempt = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (const InputError& error) {
      notes.push_back(worded(diagnostic_of(error), input).toStdString());
    }
  };
  std::vector<Path> sorted = paths;
  std::ranges::sort(sorted, [](const Path& a, const Path& b) { return natural_less(a.string(), b.string()); });
  Undealt undealt;
  for (const Path& given : sorted)
    attempt([&] { take_by_content(relative_source(given).path(), *this, undealt, notes); });
  take_images(undealt, *this, notes);
  attempt([&] { take_calibrations(undealt.calibrations, input, notes); });
  for (const Path& file : undealt.points) attempt([&] { take_points(file, input, notes); });
  return notes;
}

}  // namespace rayfit::gui

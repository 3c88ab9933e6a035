#include <QPointer>

#include "core/io/dicom/series.h"
#include "core/io/formats/label_names.h"
#include "core/io/text.h"
#include "gui/forms/pages.h"

namespace rayfit::gui {
namespace {

Offers series_in(const Path& folder) {
  Offers offers;
  for (const Series& series : find_series(folder)) {
    offers.emplace_back(fmt::format("{}: {} ({} slices of {} x {})", series.id, series.description,
                                    series.slices.size(), series.columns, series.rows),
                        series.id);
  }
  return offers;
}

void set_labels(LabelEntry& entry, const std::string& text) {
  LabelEntry next{entry.file, {}};
  for (const QString& word :
       text_of(text).replace(',', ' ').replace(';', ' ').simplified().split(' ', Qt::SkipEmptyParts)) {
    bool is_number = false;
    const int number = word.toInt(&is_number);
    const NamedLabel label = is_number ? NamedLabel{number} : label_named(entry.file, word.toStdString());
    next.values.push_back(label.value);
    next.has_names = next.has_names || label.is_assumed;
  }
  entry = next;
}

void add_label_fields(Form& form, Draft& draft, std::size_t index) {
  std::optional<LabelEntry>& label = draft.input.objects[index].label;
  form.file("Label map", label ? std::optional(label->file) : std::nullopt,
            [&label](const std::optional<Source>& file) {
              if (!file) return label.reset();
              (label ? *label : label.emplace()).file = *file;
            });
  form.text(
      "Labels", label ? fmt::format("{}", fmt::join(label->values, " ")) : "",
      [&label](const std::string& text) {
        if (!label && !text.empty()) throw InputError("choose a label map first");
        if (label) set_labels(*label, text);
      },
      "all; or numbers, or names such as L4");
  form.button("One object for each label", [&draft, index] { draft.split_labels(index); });
}

void add_volume_fields(Form& form, Draft& draft, std::size_t index, Jobs& jobs) {
  ObjectEntry& object = draft.input.objects[index];
  VolumeOptions& options = object.options;
  const Path path = object.volume.path();
  if (object.volume.is_folder())
    offer_later(form.offer("Series", options.series, "the only one"), jobs, [path] { return series_in(path); });
  const bool is_stack = extension_of(path).starts_with(".tif");
  if (is_stack) {
    form.button("It is a sequence of X-rays", [&draft, index, path] {
      draft.remove_object(index);
      draft.add_view({.frames = Source(path)});
    });
  }
  form.numbers("Voxel size", options.spacing_mm, "mm", is_stack ? "" : "the file's", true);
  form.choice("Values", options.units, "Automatic", {"Hounsfield units", "Density"});
  form.tick("Deformable", object.motion == ObjectMotion::bending, [&object](bool is_deformable) {
    object.motion = is_deformable ? ObjectMotion::bending : ObjectMotion::rigid;
  });
  form.file("Labels to export", object.segmentation,
            [&object](const std::optional<Source>& file) { object.segmentation = file; });
  form.heading("Only some bones");
  add_label_fields(form, draft, index);
}

void add_initial_pose_and_points(Form& form, ObjectEntry& object) {
  form.heading("Initial pose and points");
  const PoseFile* initial = object.initial ? std::get_if<PoseFile>(&*object.initial) : nullptr;
  const bool has_start = object.initial || object.landmarks;
  form.file(
      "Initial pose", initial != nullptr ? std::optional(initial->file) : std::nullopt,
      [&object](const std::optional<Source>& file) {
        file ? object.set_initial_pose(PoseFile{*file}) : object.initial.reset();
      },
      Form::Picks::file, has_start ? "where it is now" : "none; or .tfm, .tra, .jts, .csv");
  if (has_start) {
    form.button("Forget the initial pose", [&object] {
      object.initial.reset();
      object.landmarks.reset();
    });
  }
  const Source* file = object.points ? std::get_if<Source>(&*object.points) : nullptr;
  form.file(
      "Points", file != nullptr ? std::optional(*file) : std::nullopt,
      [&object](const std::optional<Source>& given) { object.points = given; }, Form::Picks::file,
      object.points && file == nullptr ? "those that the case holds" : "none; or Slicer's markups, .csv");
  if (object.points) form.button("Forget the points", [&object] { object.points.reset(); });
}

void add_screw_fields(Form& form, ObjectEntry& object, std::size_t index) {
  ScrewEntry& screw = object.screws[index];
  // A field is known by its label.
  const auto label = [&](const char* text) {
    return index == 0 ? QString(text) : QString("%1 (%2)").arg(text).arg(index + 1);
  };
  if (screw.mesh) {
    form.remark("Shaped as " + text_of(screw.mesh->path().filename().string()));
  } else {
    form.number(label("Screw diameter"), screw.diameter_mm, "mm");
    form.number(label("Screw length"), screw.length_mm, "mm", "fitted");
  }
  const Source* file = screw.plan ? std::get_if<Source>(&*screw.plan) : nullptr;
  form.file(
      label("Screw plan"), file != nullptr ? std::optional(*file) : std::nullopt,
      [&screw](const std::optional<Source>& given) {
        screw.plan = given;
        screw.count = 1;
      },
      Form::Picks::file,
      screw.plan && file == nullptr ? "the one that the case holds" : "none; or Slicer's lines, .csv");
  if (screw.plan) {
    form.text(label("Only the path"), screw.name, "all of the plan's");
  } else if (screw.clicks.empty()) {
    form.whole(
        label("Screws to find"), screw.count, [&screw](std::optional<int> count) { screw.count = count.value_or(1); },
        "1");
  }
  if (object.points && !screw.plan) {
    form.button(label("Take the points' paths as the plan"), [&object, &screw] {
      screw.plan = std::exchange(object.points, {});
      screw.count = 1;
    });
  }
  form.button(label("Remove these screws"),
              [&object, index] { object.screws.erase(object.screws.begin() + static_cast<std::ptrdiff_t>(index)); });
}

void add_marker_fields(Form& form, std::optional<MarkersEntry>& markers) {
  form.heading("Seeds and beads");
  form.choice("Markers", {"Those in a treatment's target", "Those of a file, or all that the CT shows", "None"},
              !markers                ? 0
              : markers->are_left_out ? 2
                                      : 1,
              [&markers](int chosen) {
                markers = chosen == 0 ? std::nullopt : std::optional(MarkersEntry{.are_left_out = chosen == 2});
              });
  if (!markers || markers->are_left_out) return;
  MarkersEntry& entry = *markers;
  const Source* file = entry.points ? std::get_if<Source>(&*entry.points) : nullptr;
  form.file(
      "Marker points", file != nullptr ? std::optional(*file) : std::nullopt,
      [&entry](const std::optional<Source>& given) { entry.points = given; }, Form::Picks::file,
      entry.points && file == nullptr ? "those that the case holds" : "found in the CT");
  form.number("Marker diameter", entry.diameter_mm, "mm", "1");
  form.number("Marker length", entry.length_mm, "mm", "a seed's or a bead's");
  form.choice("Use of markers",
              {"Followed in a treatment, and else a check", "They give the pose", "They check the bone's pose"},
              !entry.follow   ? 0
              : *entry.follow ? 1
                              : 2,
              [&entry](int chosen) { entry.follow = chosen == 0 ? std::nullopt : std::optional(chosen == 1); });
}

void add_screws(Form& form, ObjectEntry& object) {
  form.heading("Screws and wires");
  for (std::size_t i = 0; i < object.screws.size(); ++i) add_screw_fields(form, object, i);
  form.button(object.screws.empty() ? "Add screws" : "Add screws of another size",
              [&object] { object.screws.emplace_back(); });
}

}  // namespace

void offer_later(QComboBox* box, Jobs& jobs, std::function<Offers()> find) {
  const auto found = std::make_shared<Offers>();
  // A refusal is shown when the case itself is read.
  jobs.do_aside([found, find = std::move(find)] { *found = find(); },
                [found, list = QPointer(box)](const Diagnostic& /*refusal*/) {
                  for (const auto& [text, value] : list ? *found : Offers())
                    list->addItem(text_of(text), text_of(value));
                });
}

void fill_object_page(Form& form, Draft& draft, std::size_t index, Jobs& jobs) {
  ObjectEntry& object = draft.input.objects[index];
  form.text(
      "Name", object.name, [&draft, index](const std::string& name) { draft.rename_object(index, name); },
      text_of(draft.input.object_names()[index]));
  form.file(
      object.options.material ? "Mesh" : "Volume", object.volume,
      [&draft, index](const std::optional<Source>& file) {
        if (!file) throw InputError("choose a file");
        draft.set_volume(index, *file);
      },
      object.options.material ? Form::Picks::file : Form::Picks::either);
  if (object.options.material) {
    form.choice("Material", *object.options.material);
  } else {
    add_volume_fields(form, draft, index, jobs);
  }
  add_initial_pose_and_points(form, object);
  if (object.options.material != Material::metal || !object.screws.empty()) add_screws(form, object);
  add_marker_fields(form, object.markers);
}

}  // namespace rayfit::gui
